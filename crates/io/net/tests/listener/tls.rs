use std::fs;
use std::path::Path;

use muster_config::Config;
use muster_net::{Audience, Listener, Peers};
use muster_secrets::{Rotation, Secret};
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use tonic::{Code, Status};

use crate::stage::{Stage, call, configure, eventually, presenting, send};

const FILES: &str = "{ certificate_file = 'DIR/certificate.pem', key_file = 'DIR/key.pem' }";

/// Writes a new certificate and its key, and gives the certificate.
fn issue(folder: &Path) -> String {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(folder.join("certificate.pem"), issued.cert.pem()).unwrap();
    fs::write(folder.join("key.pem"), issued.signing_key.serialize_pem()).unwrap();
    issued.cert.pem()
}

fn trusting(stage: &Stage, certificate: &str) -> Channel {
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(certificate));
    let endpoint = Channel::from_shared(stage.address("https").to_string()).unwrap();
    endpoint.tls_config(tls).unwrap().connect_lazy()
}

#[tokio::test]
async fn each_audience_has_its_own_certificate() {
    let audiences = [
        ("players", Audience::Players),
        ("admin", Audience::Admin),
        ("backend", Audience::Backend),
    ];
    for (key, secured) in audiences {
        let (folder, config) = configure(&format!("tls.{key} = {FILES}"));
        let certificate = issue(folder.path());
        for (_, audience) in audiences {
            let stage = Stage::new(audience, &config).await;
            assert_eq!(call(&trusting(&stage, &certificate)).await.is_ok(), audience == secured);
        }
    }
}

#[tokio::test]
async fn a_renewed_certificate_is_served_and_nobody_is_dropped() {
    let (folder, config) = configure(&format!("tls.players = {FILES}"));
    let old = issue(folder.path());
    let stage = Stage::new(Audience::Players, &config).await;
    let early = trusting(&stage, &old);
    call(&early).await.unwrap();

    let new = issue(folder.path());
    eventually(async || call(&trusting(&stage, &new)).await.is_ok()).await;
    call(&trusting(&stage, &old)).await.unwrap_err();
    call(&early).await.unwrap();

    fs::write(folder.path().join("certificate.pem"), &old).unwrap();
    tokio::time::sleep(Rotation::PAUSE).await;
    call(&trusting(&stage, &new)).await.expect("half a renewal changes nothing");
}

#[tokio::test]
async fn a_bad_certificate_or_key_stops_the_start_and_is_named() {
    let (folder, config) = configure(&format!("tls.players = {FILES}"));
    let complaint = || {
        let bound = Listener::bind("127.0.0.1:0".parse().unwrap(), Audience::Players, &config);
        bound.err().unwrap().to_string()
    };
    assert!(complaint().contains("certificate.pem"));
    let foreign = issue(folder.path());
    for (file, text, expected) in [
        ("certificate.pem", "", "certificate.pem: expected certificates"),
        ("certificate.pem", &foreign, "key.pem: does not go with"),
        ("key.pem", &foreign, "key.pem: expected a private key"),
    ] {
        issue(folder.path());
        fs::write(folder.path().join(file), text).unwrap();
        assert!(complaint().contains(expected), "{}", complaint());
    }
}

/// Calls a cluster listener in TLS, on a new connection, with the token as `from` has it now.
async fn call_as_peer(stage: &Stage, from: &Config) -> Result<String, Status> {
    let secret = Secret::read_or_create(&from.cluster_token_file()).unwrap();
    let channel = Peers::new(&Default::default(), secret.clone(), vec![])
        .connection(&stage.address("https"))
        .unwrap();
    send(&channel, presenting(&secret, 0)).await
}

#[tokio::test]
async fn a_token_is_shown_only_to_a_listener_of_the_same_cluster() {
    let [(_ours, ours), (_theirs, theirs)] = [configure(""), configure("")];
    let stage = Stage::new(Audience::Cluster, &ours).await;
    call_as_peer(&stage, &ours).await.unwrap();
    let failed = format!("{:?}", call_as_peer(&stage, &theirs).await.unwrap_err());
    assert!(failed.contains("is no cluster listener with this token"), "{failed}");
    assert_eq!(call(&stage.channel()).await.unwrap_err().code(), Code::Unauthenticated);
}

#[tokio::test]
async fn hosts_that_are_one_step_of_a_rotation_apart_understand_each_other() {
    let [(_a, ahead), (_b, behind), (_c, left_out)] = [(); 3].map(|()| configure(""));
    let copy_to = |to: &Config| fs::copy(ahead.cluster_token_file(), to.cluster_token_file());
    let first = Stage::new(Audience::Cluster, &ahead).await;
    copy_to(&left_out).unwrap();
    for step in Rotation::STEPS {
        copy_to(&behind).unwrap();
        let second = Stage::new(Audience::Cluster, &behind).await;
        step.apply(&ahead.cluster_token_file()).unwrap();
        tokio::time::sleep(Rotation::PAUSE).await;
        call_as_peer(&first, &behind).await.unwrap();
        call_as_peer(&second, &ahead).await.unwrap();
    }

    call_as_peer(&first, &left_out).await.unwrap_err();
    let old = Secret::read(&left_out.cluster_token_file()).unwrap();
    let refused = send(&first.channel(), presenting(&old, 0)).await;
    assert_eq!(refused.unwrap_err().code(), Code::Unauthenticated);
}

#[test]
fn a_step_out_of_order_is_refused_and_changes_nothing() {
    let (_folder, config) = configure("");
    let file = config.cluster_token_file();
    Secret::read_or_create(&file).unwrap();
    let before = fs::read(&file).unwrap();
    for step in [Rotation::Switch, Rotation::Drop] {
        assert!(step.apply(&file).unwrap_err().to_string().contains("`add` comes first"));
    }
    Rotation::Add.apply(&file).unwrap();
    assert!(Rotation::Add.apply(&file).unwrap_err().to_string().contains("is under way"));
    Rotation::Drop.apply(&file).unwrap();
    assert_eq!(fs::read(&file).unwrap(), before);
}
