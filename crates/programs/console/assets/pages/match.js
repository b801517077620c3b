// One match: who played, where, what they reported, and what it did to them.

import { call } from "../api.js";
import { action } from "../dialog.js";
import {
  actions,
  card,
  change,
  chip,
  element,
  facts,
  heading,
  paragraph,
  playerLink,
  quiet,
  table,
  typed,
} from "../dom.js";
import { date, ending, percent, teamColour, whole, word } from "../format.js";

export async function matchPage({ id: match_id }) {
  const match = await call("GetMatch", { match_id });
  const { result } = match;
  const seats = match.seats.map((seat, number) => ({ ...seat, number, own: result?.players[number] }));
  const teams = [...Map.groupBy(seats, (seat) => seat.team)].sort(([a], [b]) => a - b);
  const state = result ? ending(result) : "running";
  // The void of a cheater's matches lets some seats keep their outcome.
  const hasKeptSeats = result?.players.some((own) => word(own.outcome) !== "void");
  return [
    heading(`Match ${match_id}`, chip(state, /disput|void/.test(state) ? "warn" : "")),
    actions(result != null && (state !== "voided" || hasKeptSeats) && voidAction(match_id)),
    card(
      "Match",
      facts({
        Mode: match.mode,
        Map: match.map,
        "Rated in": match.pool,
        Servers: match.servers.map((server) => chip(typed(server))),
        Ended: date(result?.ended_at_ms),
      }),
    ),
    teams.map(([team, own]) => teamCard(match, team, own)),
    match.versions.length > 1 && history(match.versions, seats),
  ];
}

const name = (seat) => [playerLink(seat.player_id, seat.display_name), seat.banned && chip("banned", "bad")];

function teamCard({ result, chances, pool, seats: all }, team, seats) {
  const title = element("span", "", `Team ${team}`);
  title.style.color = teamColour(team);
  const rank = result?.ranks[team];
  const hasReports = all.some((seat) => seat.reported_ranks.length);
  const shown = {
    Player: name,
    Role: (seat) => seat.role,
    Party: (seat) => seat.party > 0 && seat.party,
    Server: (seat) => seat.server,
    Reported: (seat) => hasReports && report(seat.reported_ranks),
    Outcome: ({ own }) => own && word(own.outcome),
    Rating: ({ own, rating }) => (own && pool ? change(own.rating_before, own.rating_after) : whole(rating)),
    Points: ({ own }) => change(own?.points_before, own?.points_after),
  };
  const chips = [
    rank != null && chip(`rank ${rank}`),
    team in chances && chip(`predicted ${percent(chances[team])}`),
  ];
  return card([title, chips], table(shown, seats));
}

function report(ranks) {
  if (!ranks.length) return quiet("nothing");
  const winners = [...ranks.keys()].filter((team) => ranks[team] === Math.min(...ranks));
  const outcome = winners.length > 1 ? `teams ${winners.join(", ")} drew` : `team ${winners[0]} won`;
  return ranks.length > 2 ? `${outcome}, with ranks ${ranks.join(", ")}` : outcome;
}

function history(versions, seats) {
  const effect = (own, number) =>
    own.rating_before !== own.rating_after &&
    paragraph(name(seats[number]), " ", change(own.rating_before, own.rating_after));
  const shown = {
    When: (version) => date(version.ended_at_ms),
    Result: ending,
    "What it did to the ratings": (version) => version.players.map(effect),
  };
  return card("Corrections", table(shown, versions));
}

function voidAction(match_id) {
  return action("VoidMatch", "Void the match", () => ({
    title: "Void the match",
    content: paragraph(
      "What it did to each player's rating and points is taken back. This cannot be undone.",
    ),
    isDangerous: true,
    run: () => call("VoidMatch", { match_id }).then(() => "The match is void."),
  }));
}
