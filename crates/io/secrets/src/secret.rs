//! The shared tokens of the cluster, admin and backend listeners.
//!
//! A token's file has one line, or two during a rotation. Callers present the first, and listeners
//! accept each.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use muster_files::{InputError, read_text};
use muster_process::Failure;
use subtle::ConstantTimeEq;
use tempfile::NamedTempFile;

use crate::Watched;
use crate::tls::ClusterTls;
use crate::watched::REREAD_INTERVAL;

const SHORTEST: usize = 16;

/// A token that a caller presents and a listener requires. It follows its file, and is never logged.
#[derive(Clone)]
pub struct Secret(Arc<Watched<Tokens>>);

struct Tokens {
    /// The first is the one that is presented.
    accepted: Vec<String>,
    tls: Arc<ClusterTls>,
}

impl Tokens {
    fn parse(text: &str) -> Result<Self, String> {
        let accepted: Vec<_> =
            text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect();
        let sound = |token: &String| {
            token.len() >= SHORTEST && token.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        };
        if !(1..=2).contains(&accepted.len()) || !accepted.iter().all(sound) {
            return Err(format!(
                "a token is a line of at least {SHORTEST} ASCII characters; a rotation adds a second"
            ));
        }
        let tls = ClusterTls::derive(&accepted[0], &accepted).map_err(|error| error.to_string())?;
        Ok(Self { accepted, tls: tls.into() })
    }
}

impl Secret {
    pub fn parse(token: &str) -> Result<Self, String> {
        let token = token.to_owned();
        let parse = move |_: &[String]| {
            Tokens::parse(&token).map_err(|cause| InputError::in_file("", cause))
        };
        Watched::read(Vec::new(), parse)
            .map(|tokens| Self(tokens.into()))
            .map_err(|error| error.cause().into())
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        let file = path.to_owned();
        let parse = move |texts: &[String]| {
            Tokens::parse(&texts[0]).map_err(|cause| InputError::in_file(&file, cause))
        };
        Watched::read(vec![path.into()], parse).map(|tokens| Self(tokens.into()))
    }

    /// Reads the token, and first makes one if the file does not exist. Of two makers the first wins.
    pub fn read_or_create(path: &Path) -> Result<Self, Failure> {
        if !path.exists() {
            let created = draft(path, &[new_token()?])
                .and_then(|file| file.persist_noclobber(path).map_err(|failed| failed.error));
            if let Err(error) = created
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(Failure::cannot_write(path, &error));
            }
        }
        Ok(Self::read(path)?)
    }

    /// Reads the token once a gateway has made it.
    pub async fn wait_for(path: &Path) -> Result<Self, Failure> {
        let missing = || matches!(path.try_exists(), Ok(false));
        if missing() {
            tracing::warn!(file = %path.display(), "waiting for a gateway to create the cluster's token");
        }
        while missing() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Self::read(path)?)
    }

    /// Gives a source of the token to present, which follows the file.
    pub fn presenter(&self) -> impl Fn() -> String + Send + Sync + use<> {
        let secret = self.clone();
        move || secret.0.current().accepted[0].clone()
    }

    pub fn accepts(&self, token: &str) -> bool {
        self.0
            .current()
            .accepted
            .iter()
            .any(|known| known.as_bytes().ct_eq(token.as_bytes()).into())
    }

    /// Ends once the file no longer has this token.
    pub async fn until_dropped(self, token: String) {
        while self.accepts(&token) {
            tokio::time::sleep(REREAD_INTERVAL / 2).await;
        }
    }

    pub fn cluster_tls(&self) -> Arc<ClusterTls> {
        self.0.current().tls.clone()
    }
}

/// The steps that replace a token. Processes that are one step apart still understand each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Rotation {
    /// Makes a second token, which is accepted but not yet presented
    Add,
    /// Presents the other of the two tokens
    Switch,
    /// Stops accepting the token that is not presented
    Drop,
}

impl Rotation {
    pub const STEPS: [Self; 3] = [Self::Add, Self::Switch, Self::Drop];
    /// After this long, every process that reads the file has followed it, and earlier calls have ended.
    pub const PAUSE: Duration = REREAD_INTERVAL.saturating_mul(2);

    pub fn apply(self, path: &Path) -> Result<(), Failure> {
        let refused = |cause: &str| Failure::from(InputError::in_file(path, cause));
        let mut tokens =
            Tokens::parse(&read_text(path)?).map_err(|cause| refused(&cause))?.accepted;
        match (self, tokens.len()) {
            (Self::Add, 1) => tokens.push(new_token()?),
            (Self::Switch, 2) => tokens.reverse(),
            (Self::Drop, 2) => tokens.truncate(1),
            (Self::Add, _) => return Err(refused("a rotation is under way: `switch` or `drop`")),
            _ => return Err(refused("no rotation is under way: `add` comes first")),
        }
        let replace = || {
            let file = draft(path, &tokens)?;
            keep_access(&file, path)?;
            file.persist(path).map(drop).map_err(|failed| failed.error)
        };
        replace().map_err(|error| Failure::cannot_write(path, &error))
    }
}

pub fn new_token() -> Result<String, Failure> {
    Ok(BASE64.encode(muster_process::random::<32>()?))
}

/// Writes a file beside `path` that only its owner can read. Once moved there, it appears whole.
fn draft(path: &Path, tokens: &[String]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", tokens.join("\n"))?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// A rotation by root must not lock the servers out of their file.
fn keep_access(draft: &NamedTempFile, path: &Path) -> io::Result<()> {
    let old = path.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(draft, Some(old.uid()), Some(old.gid()))?;
    }
    draft.as_file().set_permissions(old.permissions())
}

/// Returns the token in the value of an `authorization` header.
pub fn bearer_in(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
