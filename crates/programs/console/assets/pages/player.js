// One player: who they are, what they are doing, and what they have played.

import { call, may, pages, poll } from "../api.js";
import {
  card,
  change,
  chip,
  columns,
  element,
  facts,
  growingTable,
  heading,
  matchLink,
  paragraph,
  playerLink,
  replace,
  table,
  typed,
} from "../dom.js";
import { date, duration, ending, plural, whole, word } from "../format.js";
import { plot } from "../plot.js";
import { auditTable } from "./audit.js";
import { playerActions, unlinkAction } from "./player-actions.js";

const PRESENCE_MS = 2000;
const MATCHES_PLOTTED = 500;
const MATCHES_LISTED = 20;

const MATCH_COLUMNS = {
  Match: (played) => matchLink(played.match_id),
  Ended: (played) => date(played.ended_at_ms),
  Mode: (played) => played.mode,
  Ending: (played) => element("span", /disput|void/.test(ending(played)) ? "warn" : "", ending(played)),
  Outcome: (played) => word(played.own.outcome),
  Rating: ({ pool, own }) => pool && change(own.rating_before, own.rating_after),
  Points: ({ own }) => change(own.points_before, own.points_after),
};

export async function playerPage({ id: player_id }) {
  const [player, history, matches, entries] = await Promise.all([
    call("GetPlayer", { player_id }),
    call("ListPlayerMatches", { player_id, page_size: MATCHES_PLOTTED }),
    growingTable(
      MATCH_COLUMNS,
      pages("ListPlayerMatches", { player_id, page_size: MATCHES_LISTED }),
      "matches",
      "No result is stored.",
    ),
    may("ListAudit") && auditTable({ player_id }),
  ]);
  return [
    heading(
      typed(player.display_name ?? player.player_id),
      player.ban != null && chip("banned", "bad"),
      player.test && chip("test account"),
    ),
    playerActions(player),
    columns(account(player), presence(player_id), disputes(history.disputes)),
    identities(player),
    ratings(player, history.matches.toReversed()),
    card("Matches", matches),
    entries && card("What the staff has done", entries),
  ];
}

function account({ player_id, studio_id, created_at_ms, priority, ban }) {
  const length =
    ban?.expires_in_ms == null ? "until it is lifted" : `for ${duration(ban.expires_in_ms)} more`;
  return card(
    "Account",
    facts({
      Id: element("span", "id", player_id),
      "Studio id": studio_id && typed(studio_id),
      Created: date(created_at_ms),
      Priority: priority > 0 && priority,
      Banned: ban && [length, ban.reason && [": ", typed(ban.reason)]],
    }),
  );
}

/** It comes by itself, since a server that hangs must not hold up the rest of the page. */
function presence(player_id) {
  const node = element("div", "", facts({ State: "…" }));
  const failure = (error) => facts({ State: `unknown: ${error.message}` });
  const refresh = async () =>
    replace(node, await call("GetPresence", { player_id }).then(describePresence, failure));
  refresh().then(() => poll(PRESENCE_MS, () => node.isConnected, refresh));
  return card("Now", node);
}

function describePresence(now) {
  const states = {
    STATE_OFFLINE: "offline",
    STATE_QUEUED: `number ${now.queue_position} in the queue of ${now.server}`,
    STATE_SEATED: `seated on ${now.server}`,
    STATE_AWAY: `disconnected from their session on ${now.server}`,
  };
  return facts({
    State: states[now.state] ?? `unknown, since ${now.server} does not answer`,
    Party: now.party_player_ids.map((id) => paragraph(playerLink(id))),
    "In a room of": now.room_mode,
    "Searching for": now.searched_ms != null && duration(now.searched_ms),
    "Why it waits": now.obstacles.map(({ mode, description }) => paragraph(chip(mode), description)),
    "In match": now.match_id && matchLink(now.match_id),
    Watching: now.watched_match_id && matchLink(now.watched_match_id),
    "May search in": now.penalty_ms > 0 && duration(now.penalty_ms),
  });
}

function disputes({ matches, disputed, different_opponents, conceded, suspect }) {
  return card(
    "Disputes",
    facts({
      "Of the last": plural(matches, "match", "matches"),
      Disputed:
        disputed > 0 ? `${disputed}, with ${plural(different_opponents, "different opponent")}` : "none",
      Conceded: conceded,
      Record: suspect ? element("span", "bad", "suspect, so their word can be set aside") : "not suspect",
    }),
  );
}

function identities(player) {
  const shown = {
    Kind: (identity) => word(identity.kind).replace("kind ", ""),
    Name: (identity) => identity.name && typed(identity.name),
    Linked: (identity) => date(identity.linked_at_ms),
    Id: (identity) => element("span", "id quiet", identity.id),
    "": (identity) => player.linked_identities.length > 1 && unlinkAction(player, identity),
  };
  return card("Identities", table(shown, player.linked_identities, "There are none."));
}

function ratings(player, matches) {
  const shown = {
    Pool: ([pool]) => pool,
    Rating: ([, own]) => `${whole(own.rating)} ± ${whole(own.uncertainty)}`,
    Matches: ([, own]) => own.matches,
    Season: ([, { rank }]) => rank.season,
    Points: ([, { rank }]) => rank.points,
    Tier: ([, { rank }]) =>
      rank.tier || `${plural(rank.placement_matches_left, "placement match", "placement matches")} left`,
  };
  const overTime = ([pool, now]) => {
    const rated = matches.filter(
      (played) => played.pool === pool && played.own.rating_before !== played.own.rating_after,
    );
    const lines = {
      rating: [...rated.map(({ own }) => own.rating_after), now.rating],
      points: [...rated.map(({ own }) => own.points_after), now.rank.points],
    };
    const times = rated.map((played) => played.ended_at_ms);
    return (
      rated.length > 0 &&
      plot({
        title: `In ${pool}`,
        times: [...times, Math.max(Date.now(), ...times)],
        lines,
        format: whole,
        fromZero: false,
        leastStep: 10,
      })
    );
  };
  const pools = Object.entries(player.ratings);
  return card(
    "Ratings",
    table(shown, pools, "They have played no rated match."),
    columns(pools.map(overTime)),
  );
}
