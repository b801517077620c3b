//! The folder in which results wait until the store has them: one file for each.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use muster_messages::cluster::v1::ConcludeRequest;
use muster_model::MatchReport;
use muster_model::wire::Wire;
use muster_process::{Failure, Tasks};
use muster_types::MatchId;
use prost::Message;
use tokio::sync::mpsc;

/// Past this the disk is not keeping up, and a result waits in memory only.
const MAX_PENDING: usize = 16_384;
const WHOLE: &str = "result";
const PARTIAL: &str = "partial";

pub(crate) struct Outbox(mpsc::Sender<Order>);

enum Order {
    Keep(Box<MatchReport>),
    Discard(MatchId),
}

impl Outbox {
    /// Starts the task that writes to the folder, and returns what earlier runs left in it.
    pub(crate) fn open(
        folder: PathBuf,
        tasks: &mut Tasks,
    ) -> Result<(Self, Vec<MatchReport>), Failure> {
        let reports = read_all(&folder).map_err(|error| Failure::cannot_write(&folder, &error))?;
        let ((sender, mut receiver), stop) = (mpsc::channel(MAX_PENDING), tasks.stop_token());
        tasks.spawn("outbox", async move {
            loop {
                let order: Order = tokio::select! {
                    biased;
                    Some(order) = receiver.recv() => order,
                    () = stop.cancelled() => return,
                };
                let target = folder.clone();
                if let Ok(Err(error)) =
                    tokio::task::spawn_blocking(move || order.carry_out(&target)).await
                {
                    tracing::error!(folder = %folder.display(), %error, "cannot write to the outbox");
                }
            }
        });
        Ok((Self(sender), reports))
    }

    pub(crate) fn keep(&self, report: Box<MatchReport>) {
        self.order(Order::Keep(report));
    }

    pub(crate) fn discard(&self, id: MatchId) {
        self.order(Order::Discard(id));
    }

    fn order(&self, order: Order) {
        if self.0.try_send(order).is_err() {
            tracing::error!("the outbox is not keeping up");
        }
    }
}

impl Order {
    fn carry_out(self, folder: &Path) -> io::Result<()> {
        let path = |id: MatchId, extension| folder.join(format!("{id}.{extension}"));
        match self {
            Self::Keep(report) => {
                let mut file = File::create(path(report.id, PARTIAL))?;
                file.write_all(&report.to_wire().encode_to_vec())?;
                file.sync_all()?;
                fs::rename(path(report.id, PARTIAL), path(report.id, WHOLE))?;
                File::open(folder)?.sync_all()
            }
            Self::Discard(id) => fs::remove_file(path(id, WHOLE)),
        }
    }
}

/// A file that cannot be read is left for an operator, and holds nothing else up.
fn read_all(folder: &Path) -> io::Result<Vec<MatchReport>> {
    fs::create_dir_all(folder)?;
    let mut reports = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some(PARTIAL) => fs::remove_file(&path)?,
            Some(WHOLE) => match read(&path) {
                Ok(report) => reports.push(report),
                Err(error) => {
                    tracing::error!(file = %path.display(), %error, "cannot read a result")
                }
            },
            _ => {}
        }
    }
    Ok(reports)
}

fn read(path: &Path) -> Result<MatchReport, Box<dyn std::error::Error>> {
    let report = MatchReport::from_wire(ConcludeRequest::decode(fs::read(path)?.as_slice())?)?;
    let is_its_own =
        path.file_stem().is_some_and(|stem| stem.to_string_lossy() == report.id.to_string());
    if is_its_own && report.mirror.is_some() {
        Ok(report)
    } else {
        Err("it is no result of this match".into())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use muster_game::{Attendance, Ending, Player, Presence, Seat, Team, Verdict};

    use super::*;

    #[test]
    fn each_released_outbox_is_read_whole() {
        let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../released");
        let folder = |version| released.join(version).join("outbox");
        let first = MatchReport {
            id: MatchId(0x10_0000_0003),
            mirror: Some(Wire::from_wire(1).unwrap()),
            verdict: Verdict { ending: Ending::Forfeit, ranks: vec![2, 1] },
            seats: 4,
            leavers: vec![Seat(0)],
            absentees: vec![Seat(3)],
            no_shows: Vec::new(),
            scores: Default::default(),
            attendance: None,
            is_deserted: false,
            statistics: vec![0, 255].into(),
            delay: Duration::from_micros(40_002),
        };
        let player = Player {
            team: Team(1),
            presence: Presence::Finished,
            last_sequence: 9,
            seated_at: 1,
            arrived_at: Some(2),
            reported_at: Some(3),
            gone_at: Some(4),
            report: Some(0),
            replaces_bot: true,
        };
        let attendance = Attendance {
            played: 5,
            players: vec![player; 4],
            reports: vec![vec![2, 1]],
            host: Seat(2),
        };
        let last = MatchReport {
            scores: [(Seat(1), 2.5.try_into().unwrap())].into(),
            attendance: Some(attendance.into()),
            is_deserted: true,
            ..first.clone()
        };
        if std::env::var_os("WRITE_RELEASED").is_some() {
            let folder = folder(env!("CARGO_PKG_VERSION"));
            fs::create_dir_all(&folder).unwrap();
            Order::Keep(last.clone().into()).carry_out(&folder).unwrap();
        }
        assert_eq!(read_all(&folder("0.1.0")).unwrap(), [first]);
        assert_eq!(read_all(&folder("0.2.0")).unwrap(), [last]);
    }

    #[test]
    fn whole_results_come_back_and_damaged_ones_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let report = |id| {
            let message =
                ConcludeRequest { mirror: Some(1), ..MatchReport::aborted(MatchId(id)).to_wire() };
            MatchReport::from_wire(message).unwrap()
        };
        let orders = [7, 8].map(|id| Order::Keep(report(id).into()));
        for order in orders.into_iter().chain([Order::Discard(MatchId(8))]) {
            order.carry_out(folder.path()).unwrap();
        }
        let whole = report(9).to_wire().encode_to_vec();
        let damaged: [(_, &[u8]); 4] =
            [(1, b""), (2, b"\xff\xfe text"), (3, &whole), (9, &whole[..5])];
        for (id, bytes) in damaged {
            fs::write(folder.path().join(format!("{}.result", MatchId(id))), bytes).unwrap();
        }
        fs::write(folder.path().join("9.partial"), &whole).unwrap();
        assert_eq!(read_all(folder.path()).unwrap(), [report(7)]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
    }
}
