use muster_model::GatewayListing;
use muster_types::RegionName;

use super::*;

on_every_store!(
    a_name_belongs_to_one_running_server,
    a_gateway_is_listed_while_it_reports,
    the_lease_has_one_holder_and_fences_the_last,
);

async fn a_name_belongs_to_one_running_server(mut subject: Subject) {
    let load =
        Load { capacity: Shares::whole(25), used: Shares::from_thousandths(500), waiting: 3 };
    let listing = move |address| Listing {
        peer: Peer { region: Some(RegionName::from_static("eu")), ..peer(address) },
        endpoints: Endpoints {
            quic: Some(muster_model::QuicEndpoint {
                url: Address::new("https://udp"),
                certificate_hashes: vec![[7; 32]],
            }),
            public: Address::new("http://a"),
            internal: Some(Address::new("http://b")),
        },
        load: VersionedLoad { version: 4, load },
    };
    for (address, timeout, listed) in
        [("a", LONG, true), ("a", LONG, true), ("b", LONG, false), ("b", Duration::ZERO, true)]
    {
        assert_eq!(
            subject.ok(move |store| store.register(&[listing(address)], timeout)).await,
            [listed]
        );
    }
    let both = subject.ok(move |store| store.register(&["a", "b"].map(listing), LONG)).await;
    assert_eq!(both, [false, true]);
    assert_eq!(subject.ok(|store| store.directory(LONG)).await.servers, [listing("b")]);
    assert_eq!(subject.ok(|store| store.directory(Duration::ZERO)).await.servers, []);

    subject.populate().await;
    subject.ok(|store| store.forget_processes()).await;
    let directory = subject.ok(|store| store.directory(LONG)).await;
    assert_eq!((directory.servers, directory.leader), (Vec::new(), None));
}

async fn a_gateway_is_listed_while_it_reports(mut subject: Subject) {
    let listing = |url, region| GatewayListing {
        url: Address::new(url),
        region: RegionName::from_static(region),
    };
    for (url, region) in [("http://b", "eu"), ("http://a", "eu"), ("http://b", "us")] {
        subject.ok(move |store| store.gateways(Some(&listing(url, region)), LONG)).await;
    }
    let listed = subject.ok(|store| store.gateways(None, LONG)).await;
    assert_eq!(listed, [listing("http://a", "eu"), listing("http://b", "us")]);
    assert_eq!(subject.ok(|store| store.gateways(None, Duration::ZERO)).await, []);
}

async fn the_lease_has_one_holder_and_fences_the_last(mut subject: Subject) {
    for (claim, held) in [
        (claim(1, None, LONG), Some(1)),
        (claim(2, None, LONG), None),
        (claim(1, Some(1), Duration::ZERO), Some(1)),
        (claim(2, None, LONG), Some(2)),
        (claim(1, Some(1), LONG), None),
        // A holder that has forgotten its term starts another.
        (claim(2, None, LONG), Some(3)),
    ] {
        assert_eq!(subject.ok(move |store| store.hold_lease(&claim)).await, held.map(Epoch));
    }
    assert_eq!(subject.commit([]).await, Err(StoreError::Fenced));
    for (released, leader) in [(1, Some(claim(2, None, LONG).address)), (3, None)] {
        subject.ok(move |store| store.release_lease(Epoch(released))).await;
        assert_eq!(subject.ok(|store| store.directory(LONG)).await.leader, leader);
    }
}
