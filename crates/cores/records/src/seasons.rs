use std::time::Duration;

use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_rating::{Moment, Season};
use muster_types::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Setting, Store, StoreResult};

const MAX_SEASONS: u32 = 10_000;

/// When each season after the first has started, and when the next will, if that has a date.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seasons {
    starts: Vec<Timestamp>,
}

impl Seasons {
    pub fn read(store: &mut dyn Store) -> StoreResult<Self> {
        Setting::Seasons.read(store).map(|(_, seasons)| seasons)
    }

    pub fn moment(&self, now: Timestamp) -> Moment {
        Moment {
            now,
            season: Season(1 + self.starts.partition_point(|&start| start <= now) as u32),
        }
    }

    pub fn end_of(&self, season: Season) -> Option<Timestamp> {
        self.starts.get(season.0.checked_sub(1)? as usize).copied()
    }

    /// Gives the next season a date, or takes its date away. Every process must hear of it in time, so
    /// nothing changes within `notice`. Returns how long it is until that season.
    pub fn plan(
        &mut self,
        now: Timestamp,
        notice: Duration,
        season: Season,
        at: Option<Timestamp>,
    ) -> Result<Duration, Refusal> {
        let (present, settled) = (self.moment(now).season, self.moment(now + notice).season);
        if season <= settled {
            // This is a retry.
            let start = self
                .end_of(Season(season.0.saturating_sub(1)))
                .filter(|_| at.is_some_and(|at| at <= now + notice) && season >= present);
            return start
                .map(|start| start.since(now))
                .ok_or_else(|| invalid("season", "it has started"));
        }
        if season.0 != settled.0 + 1 || season.0 > MAX_SEASONS {
            return Err(invalid(
                "season",
                format_args!("the next is {}, and there are at most {MAX_SEASONS}", settled.0 + 1),
            ));
        }
        let start = at.map(|at| at.max(now + notice));
        self.starts.truncate(settled.0 as usize - 1);
        self.starts.extend(start);
        Ok(start.map(|start| start.since(now)).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_seasons_date_can_be_changed_until_it_is_about_to_come() {
        let (mut seasons, notice) = (Seasons::default(), Duration::from_millis(10));
        let mut plan = |now, season, at: Option<i64>| {
            seasons
                .plan(Timestamp(now), notice, Season(season), at.map(Timestamp))
                .ok()
                .map(|wait| wait.as_millis())
        };
        assert_eq!([plan(0, 3, Some(50)), plan(0, 1, Some(50))], [None, None]);
        assert_eq!(
            [plan(0, 2, Some(900)), plan(0, 2, None), plan(0, 2, Some(0))],
            [Some(900), Some(0), Some(10)]
        );
        assert_eq!(
            [plan(4, 2, Some(4)), plan(4, 2, None), plan(20, 3, Some(50))],
            [Some(6), None, Some(30)]
        );
        assert_eq!(plan(20, 2, Some(900)), None);
        assert_eq!(
            [9, 10, 49, 50].map(|now| seasons.moment(Timestamp(now)).season.0),
            [1, 2, 2, 3]
        );
    }
}
