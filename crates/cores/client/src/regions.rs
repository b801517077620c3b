//! The cluster's regions, as a gateway last listed them.

use std::time::Duration;

use muster_messages::v1;
use muster_types::Time;

/// A request may name at most this many.
const MAX_REGIONS: usize = 64;
/// After this long, the server that stands for a region may be gone.
const LIFETIME: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Regions {
    all: Box<[v1::Region]>,
    listed_at: Time,
}

impl Regions {
    pub(crate) fn new(now: Time, mut all: Vec<v1::Region>) -> Self {
        all.truncate(MAX_REGIONS);
        Self { all: all.into(), listed_at: now }
    }

    pub(crate) fn all(&self) -> &[v1::Region] {
        &self.all
    }

    pub(crate) fn can_be_probed(&self, now: Time) -> bool {
        !self.all.is_empty() && now.since(self.listed_at) < LIFETIME
    }

    /// Yields those that have named a gateway.
    pub(crate) fn with_gateways(&self) -> impl Iterator<Item = &v1::Region> {
        self.all.iter().filter(|region| !region.gateway_url.is_empty())
    }
}
