//! The distances that `muster up` puts between the regions that it runs on one machine.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use muster_types::RegionName;

/// This knows the region of each listener, by its port. Clones share that.
#[derive(Debug, Clone, Default)]
pub struct Emulation(Arc<Mutex<BTreeMap<u16, RegionName>>>);

impl Emulation {
    pub const BETWEEN_REGIONS: Duration = Duration::from_millis(100);

    pub fn place(&self, port: u16, region: RegionName) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(port, region);
    }

    pub fn is_outside(&self, region: &RegionName, port: u16) -> bool {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&port)
            .is_some_and(|own| own != region)
    }
}

impl PartialEq for Emulation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
