// The room's screen: its roster, and the buttons that change it.

import type { Client, RoomMember, RoomState } from "@muster/client";
import { element, fill, linkTo, shortName, write } from "./dom.js";
import { attempt } from "./screens.js";

const nameOf = (member: RoomMember): string => shortName(member.displayName);

export function showRoom({ code, members, teams, filling, matchId }: RoomState, playerId: string): void {
  const own = members.find((member) => member.playerId === playerId);
  const role = own === members[0] ? "host" : own?.team === undefined ? "spectator" : "guest";
  document.body.dataset.room = own ? role : "none";
  write("room-code", code);
  element<HTMLInputElement>("room-link").value = linkTo("room", code);
  for (const [team, { players, places }] of teams.slice(0, 2).entries()) {
    write(`team-${team}`, `Team ${team + 1}: ${players}/${places}`);
    element<HTMLButtonElement>(`team-${team}`).disabled = own?.team === team || players === places;
    const mark = (member: RoomMember): string =>
      member === members[0] ? "host" : member.ready ? "ready" : "";
    fill(
      `members-${team}`,
      members
        .filter((member) => member.team === team)
        .map((member) => [member === own ? "own" : "", nameOf(member), mark(member)]),
    );
  }
  const spectators = members.filter((member) => member.team === undefined).map(nameOf);
  const audience =
    spectators.length > 0 ? `Watching: ${spectators.join(", ")}` : "Send the link to your friends.";
  write("room-status", matchId ? "A match is under way." : filling ? "Finding more players…" : audience);
  write("ready", own?.ready ? "Not ready" : "Ready");
  element("ready").dataset.isReady = String(own?.ready);
}

export function bindRoom(client: Client): void {
  const bind = (id: string, action: () => Promise<unknown>): void => {
    element(id).onclick = () => attempt(action);
  };
  for (const team of [0, 1]) bind(`team-${team}`, () => client.pickTeam({ team }));
  bind("spectate", () => client.pickTeam({}));
  bind("ready", () => client.setReady({ ready: element("ready").dataset.isReady !== "true" }));
  bind("start", () => client.startRoom({}));
  bind("fill", () => client.startRoom({ fill: true }));
  bind("leave-room", () => client.leaveRoom());
}
