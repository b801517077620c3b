// What the page shows around a match.

import type { Match, MatchResult, PartyState, QueuePosition, RematchState, Searching } from "@muster/client";
import { decode, MusterError } from "@muster/client";
import { clock, element, fill, shortName, write } from "./dom.js";
import { namesIn } from "./game.js";
import { World } from "./generated/arena.js";

type Screen = "home" | "room" | "waiting" | "loading" | "match" | "result" | "leaderboard";

const HEADLINES: Record<string, string> = { win: "Victory", loss: "Defeat", draw: "Draw", left: "You left" };

export function show(screen: Screen): void {
  document.body.dataset.screen = screen;
}

export function isShown(...screens: Screen[]): boolean {
  return screens.some((screen) => screen === document.body.dataset.screen);
}

/** Shows the player's room, if they are in one. */
export function showLobby(): void {
  show(document.body.dataset.room === "none" ? "home" : "room");
}

/** Runs what a button does, and shows its refusal. */
export function attempt(action: () => Promise<unknown>): void {
  notify("");
  action().catch((error) => {
    if (!(error instanceof MusterError)) throw error;
    notify(error.message);
    if (isShown("waiting")) showLobby();
  });
}

/** Shows a line over any screen, or none. */
export function notify(text: string): void {
  write("notice", text);
}

export function showWaiting(title: string, detail = ""): void {
  write("waiting-title", title);
  write("waiting-detail", detail);
  show("waiting");
}

export function showQueue({ position, estimatedWaitMs }: QueuePosition): void {
  const estimate = estimatedWaitMs === undefined ? "" : `, for about ${clock(estimatedWaitMs)}`;
  showWaiting(`Number ${position} in the queue`, `The servers are full${estimate}.`);
}

export function showSearch({ playersSearching, waitedMs, paused }: Searching): void {
  showWaiting(
    "Finding a match",
    paused ? "A friend has lost their connection." : `${playersSearching} searching, for ${clock(waitedMs)}`,
  );
}

export function showParty({ members, displayNames }: PartyState, playerId: string): void {
  const follows = members.length > 0 && members[0] !== playerId;
  document.body.dataset.party = members.length === 0 ? "none" : follows ? "member" : "leader";
  const names = members.map((member) => shortName(displayNames[member])).join(", ");
  write(
    "party-size",
    `Party of ${members.length}: ${names}${follows ? ". The leader starts the search." : ""}`,
  );
}

export function showLoading(match: Match, playerId: string): void {
  const [names, own] = [namesIn(match), match.seats.find((seat) => seat.playerId === playerId)];
  for (const isOurs of [true, false]) {
    const seats = [...match.seats.entries()].filter(([, seat]) => (seat.team === own?.team) === isOurs);
    fill(
      isOurs ? "our-roster" : "their-roster",
      seats.map(([index, seat]) => [seat === own ? "own" : "", names[index] ?? "", seat.tier]),
    );
  }
  show("loading");
}

export function showResult(
  { players, ranks, statistics }: MatchResult,
  match: Match | undefined,
  playerId: string,
): void {
  const own = players.find((player) => player.playerId === playerId);
  const [names, { heroes }] = [match ? namesIn(match) : [], decode(World, statistics)];
  const [before, now] = [own?.pointsBefore ?? 0, own?.pointsAfter ?? 0];
  const winner = ranks[0] === ranks[1] ? undefined : `Team ${ranks.indexOf(1) + 1} wins`;
  write("outcome", HEADLINES[own?.outcome ?? ""] ?? winner ?? "No winner");
  element("points-line").hidden = own?.pointsAfter === undefined;
  write("rematch", "Rematch");
  element<HTMLButtonElement>("rematch").disabled = false;
  element("result").dataset.outcome = own?.outcome;
  write("points", `${before} → ${now}`);
  write("points-change", `${now < before ? "−" : "+"}${Math.abs(now - before)}`);
  const ranked = [...heroes.entries()].sort(([, one], [, other]) => other.kills - one.kills);
  const kind = (seat: number): string =>
    players[seat] === own ? "own" : players[seat]?.team === (own?.team ?? 0) ? "ours" : "theirs";
  fill(
    "scores",
    ranked.map(([seat, hero]) => [kind(seat), names[seat] ?? "Player", hero.kills, hero.deaths]),
  );
  show("result");
}

export function showRematch({ matchId, agreed, awaited }: RematchState, playerId: string): void {
  write("rematch", matchId ? `Rematch: ${agreed.length} of ${agreed.length + awaited.length}` : "No rematch");
  element<HTMLButtonElement>("rematch").disabled = !awaited.includes(playerId);
}
