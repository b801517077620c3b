//! The load report, which also keeps this server listed and tells it about the rest of the cluster.

use muster_model::calls::{Call, ClusterInfo, Orders};
use muster_model::{Address, Listing, Recurring, Refusal, Then};
use muster_types::Time;

use crate::{Effect, GameServer};

/// The gateways' response to this server's reports. It is kept so that only changes are logged.
#[derive(PartialEq, Eq)]
pub(super) enum Registration {
    Starting,
    Listed { public_keys: Vec<[u8; 32]> },
    Refused(Refusal),
}

impl GameServer {
    /// The next report has passes carry these hashes.
    pub fn set_certificate_hashes(&mut self, hashes: Vec<[u8; 32]>) {
        if let Some(quic) = &mut self.endpoints.quic {
            quic.certificate_hashes = hashes;
        }
    }

    pub(super) fn send_report(&mut self, now: Time) {
        let load = self.load(now);
        let listing = Listing { peer: self.me.clone(), endpoints: self.endpoints.clone(), load };
        self.call(Call::Report(listing, Then::new(Self::reported)));
    }

    fn reported(&mut self, now: Time, outcome: Result<ClusterInfo, Refusal>) {
        self.report = Recurring::DueAt(now + self.settings.timing.report_interval);
        match outcome {
            Ok(cluster_info) => {
                self.note(Registration::Listed { public_keys: cluster_info.public_keys.clone() });
                self.transfers.repeat_unanswered();
                self.obey(now, &cluster_info.orders);
                self.move_waiters(&cluster_info);
                self.evacuate(&cluster_info);
                self.start_transfers(now);
                self.look_for_refuge(now, &cluster_info);
                self.leader = cluster_info.leader;
            }
            Err(refusal) => self.note(Registration::Refused(refusal)),
        }
        // What the leader has not taken is sent again at the pace of the reports.
        self.send_recovered();
        self.send_notices();
        self.send_results();
        self.tidy_outbox();
        self.check_drain(now);
    }

    /// Acts only on changes, so that a gateway which is behind undoes nothing.
    fn obey(&mut self, now: Time, orders: &Orders) {
        if orders.queue != self.orders.queue {
            let queue = orders.queue.as_ref().unwrap_or(&self.settings.queue);
            self.admission.reconfigure(queue.clone());
        }
        if orders.capacity != self.orders.capacity {
            self.resize(now, orders.capacity.unwrap_or(self.settings.capacity));
        }
        self.orders.clone_from(orders);
    }

    fn note(&mut self, registration: Registration) {
        match &registration {
            same if *same == self.registration => {}
            Registration::Listed { public_keys } => {
                tracing::info!(server = %self.me.name, "registered with a gateway");
                self.effects.push_back(Effect::Trust(public_keys.clone()));
            }
            Registration::Refused(cause) => {
                tracing::warn!(server = %self.me.name, %cause, "cannot register; still trying");
            }
            Registration::Starting => {}
        }
        self.registration = registration;
    }

    pub(super) fn leader(&self) -> Result<Address, Refusal> {
        self.leader.clone().ok_or(Refusal::NO_LEADER)
    }
}
