//! The results of matches, and each player's history of them.

use muster_cluster::model::{MatchResult, PlayerResult};
use muster_cluster::store::{StoreResult, Totals};
use muster_game::{Team, Verdict};
use muster_types::{MatchId, PlayerId, Timestamp};

use super::Transaction;
use super::columns::{Bits, Columns, Document, Plain};

pub(super) fn insert(db: &Transaction<'_>, result: &MatchResult) -> StoreResult<()> {
    let MatchResult { id, mode, verdict, players, statistics, ended_at } = result;
    let (ending, ranks) = (Plain(verdict.ending), Document(&verdict.ranks));
    let row = (Bits(id.0), mode.as_str(), ending, ranks, &statistics[..], ended_at.0);
    db.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?)", row)?;
    for (seat, PlayerResult { player, team, outcome, before, after }) in (0_u32..).zip(players) {
        let (before, after) = (before.points(), after.points());
        let row = (Bits(id.0), seat, Bits(player.0), team.0, Plain(outcome), before, after);
        db.execute("INSERT INTO result_players VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
    }
    Ok(())
}

pub(super) fn find(db: &Transaction<'_>, id: MatchId) -> StoreResult<Option<MatchResult>> {
    let sql = "SELECT * FROM result_players WHERE match_id = ? ORDER BY seat";
    let players = db.rows(sql, [Bits(id.0)], |row| {
        Ok(PlayerResult {
            player: PlayerId(row.bits("player")?),
            team: Team(row.get("team")?),
            outcome: row.plain("outcome")?,
            before: row.plain("rating_before")?,
            after: row.plain("rating_after")?,
        })
    })?;
    db.row("SELECT * FROM results WHERE match_id = ?", [Bits(id.0)], |row| {
        Ok(MatchResult {
            id,
            mode: row.plain("mode")?,
            verdict: Verdict { ending: row.plain("ending")?, ranks: row.document("ranks")? },
            players,
            statistics: row.get::<_, Vec<u8>>("statistics")?.into(),
            ended_at: Timestamp(row.get("ended_at")?),
        })
    })
}

pub(super) fn history(
    db: &Transaction<'_>,
    player: PlayerId,
    before: Option<MatchId>,
    limit: usize,
) -> StoreResult<Vec<MatchResult>> {
    let sql = "SELECT match_id FROM result_players WHERE player = ? AND match_id < ?
               ORDER BY match_id DESC LIMIT ?";
    let before = before.and_then(|id| i64::try_from(id.0).ok()).unwrap_or(i64::MAX);
    let params = (Bits(player.0), before, Bits(limit as u64));
    let ids: Vec<_> = db.rows(sql, params, |row| row.bits("match_id").map(MatchId))?;
    ids.into_iter().filter_map(|id| find(db, id).transpose()).collect()
}

pub(super) fn forget(db: &Transaction<'_>, before: Timestamp, limit: usize) -> StoreResult<()> {
    let sql = "DELETE FROM results WHERE match_id IN
               (SELECT match_id FROM results WHERE ended_at < ? ORDER BY ended_at LIMIT ?)";
    db.execute(sql, (before.0, Bits(limit as u64))).map(drop)
}

pub(super) fn totals(db: &Transaction<'_>) -> StoreResult<Totals> {
    let sql = "SELECT (SELECT count(*) FROM players) AS players, (SELECT count(*) FROM results) AS matches";
    let read = |row: &rusqlite::Row<'_>| {
        Ok(Totals { players: row.bits("players")?, matches: row.bits("matches")? })
    };
    Ok(db.row(sql, [], read)?.unwrap_or_default())
}
