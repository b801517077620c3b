use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};

use crate::CsvWriter;

/// Records tickets in the format that `muster replay` reads: one row for each player.
pub struct TicketsWriter<W: Write = File>(CsvWriter<W>);

impl<W: Write> TicketsWriter<W> {
    pub fn new(output: W) -> io::Result<Self> {
        CsvWriter::new(output, &["ticket", "enqueued_ms", "player", "rating"]).map(Self)
    }

    /// `members` are the party's players with their ratings.
    pub fn record(
        &mut self,
        ticket: impl Display,
        enqueued_ms: u64,
        members: impl IntoIterator<Item = (impl Display, f64)>,
    ) -> io::Result<()> {
        let (ticket, enqueued_ms) = (ticket.to_string(), enqueued_ms.to_string());
        members.into_iter().try_for_each(|(player, rating)| {
            self.0.write_row(&[&ticket, &enqueued_ms, &player.to_string(), &rating.to_string()])
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
