//! The device under a simulated player: its network, its outages, and its data meter.

mod datagrams;
mod distance;
mod meter;
mod radio;
mod shaper;

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use muster_client::Transport;
use muster_workload::{Link, Spread};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use tokio::time::{Instant, sleep, sleep_until};

use self::datagrams::Shaped;
pub(crate) use self::distance::{Atlas, Home};
use self::meter::{Meter, Metered};
use self::radio::{Outage, Radio, Signal};
use crate::measure::{Cohort, Count};
use crate::scenario::{Habit, Mobile};

/// One packet carries this many bytes.
const PACKET_BYTES: usize = 1400;
/// A connection that is found lost this soon after an outage was lost to it.
const AFTERMATH: Duration = Duration::from_secs(10);

pub(crate) struct Phone {
    pub(crate) meter: Arc<Meter>,
    /// Without a radio, bytes go straight to the socket, which costs far less.
    radio: Option<Arc<Radio>>,
}

impl Phone {
    pub(crate) fn new(link: Option<Link>, home: Option<Home>, mobile: &Mobile) -> Self {
        let is_shaped = link.is_some() || home.is_some() || mobile.interrupts();
        let radio = is_shaped.then(|| Radio::new(link).living_in(home).into());
        Self { meter: Arc::default(), radio }
    }

    pub(crate) fn transport(&self) -> Transport {
        let meter = self.meter.clone();
        let metered = move |socket| Metered { socket, meter: meter.clone() };
        let meter = self.meter.clone();
        let Some(radio) = self.radio.clone() else {
            return Transport::default()
                .wrapping(move |socket| std::future::ready(Ok(metered(socket))))
                .wrapping_datagrams(move |socket| datagrams::Metered {
                    socket,
                    meter: meter.clone(),
                });
        };
        let same_radio = radio.clone();
        Transport::default()
            .wrapping(move |socket| {
                let way = socket.peer_addr().map(|server| radio.way_to(server)).unwrap_or_default();
                let connecting = shaper::connect(radio.clone(), way, metered(socket));
                async { Ok(connecting.await) }
            })
            .wrapping_datagrams(move |socket| datagrams::Metered {
                socket: Shaped::new(same_radio.clone(), socket),
                meter: meter.clone(),
            })
    }

    fn signal(&self) -> Signal {
        self.radio.as_ref().map(|radio| radio.signal()).unwrap_or_default()
    }

    pub(crate) fn is_in_background(&self) -> bool {
        self.signal().outage == Some(Outage::Background)
    }

    pub(crate) fn woke_at(&self) -> Option<Instant> {
        self.signal().woke_at
    }

    /// Says when the last outage ended.
    pub(crate) fn back_at(&self) -> Option<Instant> {
        self.signal().back_at
    }

    /// Says whether a connection that fails now is the phone's fault, and not the cluster's.
    pub(crate) fn explains_a_loss(&self) -> bool {
        let Signal { outage, back_at, .. } = self.signal();
        outage.is_some() || back_at.is_some_and(|back_at| back_at.elapsed() < AFTERMATH)
    }

    /// Goes through the scenario's outages, one at a time, until it is dropped.
    pub(crate) async fn have_outages(
        &self,
        mobile: &Mobile,
        run_started: Instant,
        cohort: &Cohort,
        mut rng: ChaCha8Rng,
    ) -> Infallible {
        while let Some(radio) = &self.radio
            && let Some((at, outage, lasting)) = next_outage(mobile, run_started, &mut rng)
        {
            sleep_until(at).await;
            cohort.count(match outage {
                Outage::Background => Count::Backgrounded,
                Outage::NetworkChange => Count::NetworkChanges,
            });
            let _interruption = radio.interrupt(outage);
            sleep(lasting).await;
        }
        pending().await
    }
}

/// Habits have no memory, so all can be drawn afresh after each outage.
fn next_outage(
    mobile: &Mobile,
    run_started: Instant,
    rng: &mut ChaCha8Rng,
) -> Option<(Instant, Outage, Duration)> {
    let (now, mut coming) = (Instant::now(), Vec::new());
    for (outage, habit) in
        [(Outage::Background, mobile.background), (Outage::NetworkChange, mobile.network_change)]
    {
        let Some(Habit { every, lasting }) = habit else { continue };
        coming.push((now + Spread::Exponential(every).draw(rng), outage, lasting.draw(rng)));
    }
    for storm in &mobile.storms {
        if run_started + storm.at > now && rng.random_bool(storm.fraction) {
            coming.push((run_started + storm.at, Outage::NetworkChange, storm.lasting));
        }
    }
    coming.into_iter().min_by_key(|&(at, ..)| at)
}
