//! `muster health`: the standard gRPC health check, so that an image needs no other tool.

use muster_input::Failure;
use muster_runtime::config::Url;
use muster_runtime::{Peers, connect};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::admin::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any listener of the server
    url: Url,
}

pub(crate) async fn run(Args { url: Url(address) }: Args) -> Result<(), Failure> {
    let mut client = HealthClient::new(connect(&address).map_err(Failure::usage)?);
    match Peers::answer(client.check(HealthCheckRequest::default())).await {
        Ok(response) if response.status() == ServingStatus::Serving => print("ready\n"),
        Ok(_) => Err(Failure::work(format!("{address} is not ready"))),
        Err(cause) => Err(Failure::work(format!("{address} does not answer: {cause}"))),
    }
}
