use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;
use tonic_health::pb::HealthCheckResponse;
use tonic_health::pb::health_check_response::ServingStatus as WireStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::service::{Method, encode, once};

/// Under this name, gRPC health says only that the process answers.
pub const LIVENESS: &str = "liveness";

/// The state that a server's gRPC health service reports. It starts as alive but not ready.
#[derive(Clone)]
pub struct Readiness {
    health: HealthReporter,
    is_ready: Arc<AtomicBool>,
    reached: CancellationToken,
}

impl Readiness {
    pub async fn new() -> Self {
        let health = HealthReporter::new();
        health.set_service_status("", ServingStatus::NotServing).await;
        health.set_service_status(LIVENESS, ServingStatus::Serving).await;
        Self { health, is_ready: Arc::default(), reached: CancellationToken::new() }
    }

    /// Only the first call counts, so a server that has begun to drain stays unready.
    pub async fn set_ready(&self) {
        if self.reached.is_cancelled() {
            return;
        }
        self.is_ready.store(true, Ordering::Relaxed);
        self.health.set_service_status("", ServingStatus::Serving).await;
        self.reached.cancel();
    }

    /// Asks balancers to send no newcomers. Calls are still served.
    pub async fn set_unready(&self) {
        self.is_ready.store(false, Ordering::Relaxed);
        self.health.set_service_status("", ServingStatus::NotServing).await;
    }

    /// Ends once the server has been ready.
    pub async fn wait(&self) {
        self.reached.cancelled().await;
    }

    pub(crate) fn flag(&self) -> Arc<AtomicBool> {
        self.is_ready.clone()
    }

    /// Gives the health check as a method for sockets.
    pub(crate) fn probe(&self) -> Method {
        let is_ready = self.flag();
        Method::OneRequest(Arc::new(move |_| {
            let is_ready = is_ready.load(Ordering::Relaxed);
            let status = if is_ready { WireStatus::Serving } else { WireStatus::NotServing };
            let response = encode(&HealthCheckResponse { status: status.into() });
            Box::pin(async { Ok(once(response)) })
        }))
    }

    pub(crate) fn service(&self) -> HealthServer<HealthService> {
        HealthServer::new(HealthService::from_health_reporter(self.health.clone()))
    }
}
