//! Deletes players from every row that names them.

use std::collections::BTreeSet;

use muster_records::{
    DELETED_PLAYER, MatchRecord, MemberRecord, PartyRecord, Receipts, RoomRecord, StoreResult,
    TicketRecord,
};
use muster_types::{MatchId, PlayerId};

use super::lobby::{MEMBERS, PARTIES, RECEIPTS, ROOMS, RUNNING, TICKETS};
use super::{feed, names, standings};
use crate::sql::Transaction;

pub(super) fn delete(db: &mut Transaction<'_>, players: &[PlayerId]) -> StoreResult<Vec<PlayerId>> {
    // This lock keeps the leader's commits from writing about these players meanwhile.
    db.write("UPDATE lease SET epoch = epoch", ());
    let sql = "SELECT player FROM engagements WHERE player IN ({rows})";
    let engaged = BTreeSet::<PlayerId>::from_iter(db.rows_for(sql, players)?);
    let deleted = &BTreeSet::from_iter(players.iter().copied()) - &engaged;
    if deleted.is_empty() {
        return Ok(engaged.into_iter().collect());
    }

    let sql = "SELECT DISTINCT match_id FROM result_players WHERE player IN ({rows})";
    let played: Vec<MatchId> = db.rows_for(sql, &deleted)?;
    feed::remove_players(db, &played, &|player| deleted.contains(&player))?;
    // Inputs may hold what a player has written.
    db.write_each("DELETE FROM match_logs WHERE match_id IN ({rows})", &played);
    standings::delete(db, &deleted)?;
    names::remove_players(db, &Vec::from_iter(deleted.iter().copied()))?;
    const { assert!(DELETED_PLAYER.0 == 0) };
    for sql in [
        "DELETE FROM players WHERE id IN ({rows})",
        "DELETE FROM identities WHERE player IN ({rows})",
        "DELETE FROM ratings WHERE player IN ({rows})",
        "DELETE FROM members WHERE id IN ({rows})",
        "UPDATE result_players SET player = 0 WHERE player IN ({rows})",
        "UPDATE audit SET player = 0, details = substr(details, 1, 0), answer = substr(answer, 1, 0)
         WHERE player IN ({rows})",
    ] {
        db.write_each(sql, &deleted);
    }
    MEMBERS.remove_players::<MemberRecord>(db, &deleted)?;
    PARTIES.remove_players::<PartyRecord>(db, &deleted)?;
    ROOMS.remove_players::<RoomRecord>(db, &deleted)?;
    TICKETS.remove_players::<TicketRecord>(db, &deleted)?;
    RUNNING.remove_players::<MatchRecord>(db, &deleted)?;
    RECEIPTS.remove_players::<Receipts>(db, &deleted)?;
    for player in &deleted {
        let sql = "DELETE FROM set_aside WHERE name = ?1 OR content LIKE ?2";
        db.write(sql, (player.to_string(), format!("%{player}%")));
    }
    db.connection().wipe_after_commit();
    Ok(engaged.into_iter().collect())
}
