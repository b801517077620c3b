//! The shared tokens of the cluster and admin listeners.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use muster_input::{Failure, InputError, read_text};
use subtle::ConstantTimeEq;
use tonic::metadata::{AsciiMetadataValue, MetadataMap};
use tonic::service::Interceptor;
use tonic::{Request, Status};

const AUTHORIZATION: &str = "authorization";
const SHORTEST: usize = 16;

/// A token that a caller presents and a listener requires. It is never logged.
#[derive(Clone)]
pub struct Secret(AsciiMetadataValue);

impl Secret {
    pub fn parse(token: &str) -> Result<Self, String> {
        let token = Some(token.trim()).filter(|it| it.len() >= SHORTEST && it.is_ascii());
        let header = token.and_then(|token| format!("Bearer {token}").parse().ok());
        let mut header: AsciiMetadataValue =
            header.ok_or(format!("a token is one line of at least {SHORTEST} ASCII characters"))?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&read_text(path)?).map_err(|cause| InputError::in_file(path, cause))
    }

    /// Reads the token, and first makes one if the file does not exist.
    pub fn read_or_create(path: &Path) -> Result<Self, Failure> {
        if !path.exists() {
            create(path, &BASE64.encode(crate::random::<32>()?)).map_err(|error| {
                Failure::because(format!("cannot write {}", path.display()), &error)
            })?;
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

    /// An interceptor for a service, which refuses the calls that lack this token.
    pub fn guard(&self) -> impl Interceptor + Clone + use<> {
        let expected = self.0.clone();
        move |request: Request<()>| {
            let given = request.metadata().get(AUTHORIZATION).map(|it| it.as_encoded_bytes());
            if given.unwrap_or_default().ct_eq(expected.as_encoded_bytes()).into() {
                return Ok(request);
            }
            Err(Status::unauthenticated("this listener's token is missing or wrong"))
        }
    }
}

/// As a client's interceptor, it presents the token.
impl Interceptor for Secret {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(AUTHORIZATION, self.0.clone());
        Ok(request)
    }
}

/// The file appears whole, only its owner can read it, and of two writers the first wins.
fn create(path: &Path, token: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{token}")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
        _ => Ok(()),
    }
}

pub(crate) fn bearer(metadata: &MetadataMap) -> Option<&str> {
    let (scheme, token) = metadata.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}
