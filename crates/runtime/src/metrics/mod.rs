//! A process's metrics for Prometheus, and its probes over plain HTTP.
//!
//! Only calls are counted as they happen. All else is read from the machines when a scrape comes, so
//! that they hold plain numbers and know nothing of Prometheus.

mod calls;
mod pages;
mod process;
mod sheet;

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use muster_cluster::Refusal;
use prometheus_client::encoding::text;
use prometheus_client::registry::Registry;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use self::calls::Calls;
pub use self::pages::serve_metrics;
pub use self::sheet::Sheet;
use crate::listener::Observer;
use crate::{Audience, Connections, Readiness};

/// A scrape leaves out a source that takes longer.
const PATIENCE: Duration = Duration::from_secs(2);

type Reading = Pin<Box<dyn Future<Output = Result<Sheet, Refusal>> + Send>>;

/// What a process tells of itself.
#[derive(Clone, Default)]
pub struct Metrics {
    calls: Calls,
    parts: Arc<Mutex<Parts>>,
}

#[derive(Default)]
struct Parts {
    sources: Vec<Box<dyn Fn() -> Reading + Send>>,
    listeners: Vec<(Audience, Connections, Readiness)>,
}

impl Metrics {
    /// Has `source` read at each scrape.
    pub fn add<S, F>(&self, source: S, read: fn(S) -> F)
    where
        S: Clone + Send + 'static,
        F: Future<Output = Result<Sheet, Refusal>> + Send + 'static,
    {
        self.parts().sources.push(Box::new(move || Box::pin(read(source.clone()))));
    }

    /// Adds a listener, and gives what it must tell of each call.
    pub(crate) fn watch(
        &self,
        audience: Audience,
        connections: &Connections,
        readiness: &Readiness,
    ) -> Observer {
        self.parts().listeners.push((audience, connections.clone(), readiness.clone()));
        let calls = self.calls.clone();
        Arc::new(move |method, code, duration| calls.record(method, code, duration))
    }

    fn parts(&self) -> MutexGuard<'_, Parts> {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_ready(&self) -> bool {
        self.parts().listeners.iter().all(|(.., readiness)| readiness.is_ready())
    }

    /// In the OpenMetrics text format.
    pub async fn scrape(&self) -> String {
        let readings: JoinSet<_> =
            self.parts().sources.iter().map(|source| timeout(PATIENCE, source())).collect();
        // Counting the descriptors of many connections would hold up every match.
        let mut sheet = spawn_blocking(process::read).await.unwrap_or_default();
        let mut silent = 0;
        for reading in readings.join_all().await {
            match reading {
                Ok(Ok(reading)) => sheet.merge(reading),
                _ => silent += 1,
            }
        }
        sheet.gauge("muster_ready", "1 while the process takes newcomers.", self.is_ready());
        sheet.gauge("muster_silent_sources", "Parts that did not answer this scrape.", silent);
        let mut build = Sheet::labelled("version", env!("CARGO_PKG_VERSION"));
        build.gauge("muster_build_info", "1, with the release as its label.", true);
        sheet.merge(build);
        for (audience, connections, _) in &self.parts().listeners {
            sheet.merge(read_connections(*audience, connections));
        }

        let (mut registry, mut text) = (Registry::default(), String::new());
        self.calls.register(&mut registry);
        registry.register_collector(Box::new(sheet));
        text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

fn read_connections(audience: Audience, connections: &Connections) -> Sheet {
    let mut sheet = Sheet::labelled("listener", format!("{audience:?}").to_lowercase());
    sheet.gauge("muster_connections", "Open connections.", connections.open() as f64);
    sheet.counter("muster_connections_refused", "Connections over a limit.", connections.refused());
    sheet
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scrape_goes_on_without_a_source_that_hangs() {
        let metrics = Metrics::default();
        metrics.add((), |()| std::future::pending());
        metrics.add((), |()| async { Ok(Sheet::default()) });
        let text = tokio::runtime::Runtime::new().unwrap().block_on(metrics.scrape());
        assert!(text.contains("\nmuster_silent_sources 1.0\n"), "{text}");
    }
}
