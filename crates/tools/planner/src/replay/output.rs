//! Writes a replay's matches, as CSV or as JSON lines.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use muster_files::CsvWriter;
use muster_matching::{Proposal, Rules, Team};
use muster_types::Time;
use serde::Serialize;

use super::Recording;

pub enum Output<W: Write> {
    Csv(Box<CsvWriter<W>>),
    /// It has the names of the teams.
    JsonLines(BufWriter<W>, Vec<String>),
}

#[derive(Serialize)]
struct Line<'a> {
    at_s: f64,
    teams: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<W: Write> Output<W> {
    pub fn csv(to: W) -> io::Result<Self> {
        Ok(Self::Csv(
            CsvWriter::new(to, &["match", "formed_ms", "team", "ticket", "player"])?.into(),
        ))
    }

    pub fn json_lines(to: W, rules: &Rules) -> Self {
        Self::JsonLines(BufWriter::new(to), rules.team_names())
    }

    pub(super) fn write(
        &mut self,
        recording: &Recording,
        number: usize,
        now: Time,
        proposal: &Proposal,
    ) -> io::Result<()> {
        match self {
            Self::Csv(csv) => {
                let (number, formed_ms) = (number.to_string(), now.as_millis().to_string());
                for (side, team) in (1..).zip(&proposal.teams) {
                    let side = usize::to_string(&side);
                    for ticket in &team.tickets {
                        for &seat in recording.seats(ticket.id, ticket.members.len()) {
                            let [ticket, player] = recording.names(seat);
                            csv.write_row(&[&number, &formed_ms, &side, ticket, player])?;
                        }
                    }
                }
                Ok(())
            }
            Self::JsonLines(to, names) => {
                let tickets = |team: &Team| {
                    let name = |id| recording.names(recording.seats(id, 1)[0])[0];
                    team.tickets.iter().map(|ticket| name(ticket.id)).collect()
                };
                let teams =
                    names.iter().map(String::as_str).zip(proposal.teams.iter().map(tickets));
                let line = Line { at_s: now.as_micros() as f64 / 1e6, teams: teams.collect() };
                serde_json::to_writer(&mut *to, &line)?;
                writeln!(to)
            }
        }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Csv(csv) => csv.flush(),
            Self::JsonLines(to, _) => to.flush(),
        }
    }
}
