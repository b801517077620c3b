//! A gateway's reads of the store are answered in any order.

use muster_admission::Load;
use muster_gateway_core::{Effect, Gateway, Settings};
use muster_model::{
    Address, Endpoints, Listing, Machine, Peer, Reply, Step, Timing, VersionedLoad,
};
use muster_records::{MemoryStore, Store};
use muster_types::{Incarnation, ServerName, Shares, Time};

const NOW: Time = Time::from_millis(0);

fn listing(name: &'static str) -> Listing {
    let (name, address) = (ServerName::from_static(name), Address::new(name));
    let load = Load { capacity: Shares::from_thousandths(1000), used: Shares::ZERO, waiting: 0 };
    Listing {
        endpoints: Endpoints { public: address.clone(), internal: None, quic: None },
        peer: Peer { name, incarnation: Incarnation(1), address, region: None },
        load: VersionedLoad { version: 1, load },
    }
}

/// Runs the gateway's next query, and holds its answer back.
fn read(gateway: &mut Gateway, store: &mut MemoryStore) -> Step<Gateway> {
    loop {
        if let Effect::Query(mut query) = gateway.poll_effect(NOW).expect("a query is due") {
            let committed = query.run(store);
            return query.finish(committed);
        }
    }
}

fn start() -> (Gateway, MemoryStore) {
    (Gateway::new(NOW, Settings::default(), Timing::default(), [0; 32]), MemoryStore::default())
}

fn names(gateway: &Gateway) -> Vec<&str> {
    gateway.servers().iter().map(|listing| listing.peer.name.as_str()).collect()
}

#[test]
fn a_late_refresh_keeps_a_server_that_registered_meanwhile() {
    let (mut gateway, mut store) = start();
    gateway.wake(NOW);
    let refresh = read(&mut gateway, &mut store);
    gateway.report(listing("new"), Reply::new(drop));
    read(&mut gateway, &mut store)(&mut gateway, NOW);
    refresh(&mut gateway, NOW);
    assert_eq!(names(&gateway), ["new"]);

    // A read that began after it was listed is believed.
    store.forget_processes().unwrap();
    let later = gateway.next_deadline().unwrap();
    gateway.wake(later);
    read(&mut gateway, &mut store)(&mut gateway, later);
    assert!(names(&gateway).is_empty());
}

#[test]
fn a_late_report_keeps_a_server_that_registered_with_another_gateway() {
    let (mut gateway, mut store) = start();
    gateway.report(listing("here"), Reply::new(drop));
    let report = read(&mut gateway, &mut store);
    store.register(&[listing("there")], Timing::default().server_timeout).unwrap();
    gateway.wake(NOW);
    read(&mut gateway, &mut store)(&mut gateway, NOW);
    report(&mut gateway, NOW);
    assert_eq!(names(&gateway), ["here", "there"]);
}
