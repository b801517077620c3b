//! From bytes in any common encoding to numbered lines of UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::InputError;

const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;

/// Reads a whole file of at most 16 MiB in UTF-8, UTF-16 or Windows-1252. Every line of the result
/// ends in `\n`, and there is no byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<String, InputError> {
    let mut lines = Lines::open(path.as_ref())?;
    let mut text = String::new();
    while lines.append_to(&mut text)? {
        if text.len() > MAX_TEXT_BYTES {
            let cause = format!("the file is larger than {} MiB", MAX_TEXT_BYTES >> 20);
            return Err(InputError::in_file(path, cause));
        }
    }
    Ok(text)
}

/// A file's lines, whether they end in LF, CRLF or CR.
pub(crate) struct Lines {
    path: PathBuf,
    source: BufReader<Box<dyn Read + Send>>,
    bytes: Vec<u8>,
    count: usize,
    after_carriage_return: bool,
}

impl Lines {
    pub(crate) fn open(path: &Path) -> Result<Self, InputError> {
        let source = decode_utf16(path).map_err(|error| InputError::in_file(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            source: BufReader::with_capacity(1 << 16, source),
            bytes: Vec::new(),
            count: 0,
            after_carriage_return: false,
        })
    }

    /// Appends the next line and a `\n` to `text`, or returns false at the end of the file.
    pub(crate) fn append_to(&mut self, text: &mut String) -> Result<bool, InputError> {
        self.count += 1;
        let read = self.read_bytes();
        if !read.map_err(|error| InputError::at_line(&self.path, self.count, error))? {
            return Ok(false);
        }
        if self.bytes.contains(&0) {
            let cause = "this is not a text file; save it as CSV or plain text";
            return Err(InputError::at_line(&self.path, self.count, cause));
        }
        match str::from_utf8(&self.bytes) {
            // Files that were joined have a byte-order mark in the middle.
            Ok(line) => text.push_str(line.trim_start_matches('\u{feff}')),
            Err(_) => text.push_str(&WINDOWS_1252.decode_without_bom_handling(&self.bytes).0),
        }
        text.push('\n');
        Ok(true)
    }

    fn read_bytes(&mut self) -> io::Result<bool> {
        self.bytes.clear();
        if self.after_carriage_return && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        loop {
            let chunk = self.source.fill_buf()?;
            if chunk.is_empty() {
                return Ok(!self.bytes.is_empty());
            }
            let end = chunk.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(chunk.len());
            self.bytes.extend_from_slice(&chunk[..length]);
            if self.bytes.len() > MAX_LINE_BYTES {
                let cause = format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20);
                return Err(io::Error::other(cause));
            }
            if let Some(end) = end {
                self.after_carriage_return = chunk[end] == b'\r';
                self.source.consume(end + 1);
                return Ok(true);
            }
            self.source.consume(length);
        }
    }
}

/// Turns UTF-16 into UTF-8, and lets every other encoding through untouched.
fn decode_utf16(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let mut file = BufReader::new(File::open(path)?);
    let unmarked = match file.fill_buf()? {
        [1..=127, 0, 1..=127, 0, ..] => Some(UTF_16LE),
        [0, 1..=127, 0, 1..=127, ..] => Some(UTF_16BE),
        _ => None,
    };
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(decoder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(file)))
}
