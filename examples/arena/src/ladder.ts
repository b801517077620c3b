// The player's rank, and the leaderboard's screen.

import type { Client, GetLeaderboardRequest, Rank } from "@muster/client";
import { element, fill, shortName, write } from "./dom.js";
import { attempt, show, showLobby } from "./screens.js";

const PAGE_SIZE = 10;

function describe({ tier, points, placementMatchesLeft: left }: Rank): string {
  return tier ? `${tier}, ${points} points` : `${left} placement ${left === 1 ? "match" : "matches"} to go`;
}

export async function showRank(client: Client): Promise<void> {
  const rank = (await client.getProfile()).ratings.default?.rank;
  for (const id of ["rank", "new-rank"]) write(id, rank ? describe(rank) : "");
}

/** `logIn` gives the player's id. A leaderboard needs no seat. */
export function bindLeaderboard(client: Client, logIn: () => Promise<string>): void {
  const turn = async (where: Partial<GetLeaderboardRequest>): Promise<void> => {
    const playerId = await logIn();
    const { leaderboard } = await client.getLeaderboard({ pageSize: PAGE_SIZE, ...where });
    if (!leaderboard) return;
    const { season, players, entries, previousPageToken, nextPageToken } = leaderboard;
    write("season", `Season ${season}. ${players > 0 ? `${players} ranked` : "Nobody is ranked yet"}.`);
    fill(
      "standings",
      entries.map(({ position, playerId: id, displayName, rank }) => [
        id === playerId ? "own" : "",
        `${position}. ${shortName(displayName)}`,
        rank?.tier ?? "",
        rank?.points ?? "",
      ]),
    );
    for (const [id, pageToken] of [
      ["higher", previousPageToken],
      ["lower", nextPageToken],
    ] as const) {
      element<HTMLButtonElement>(id).disabled = !pageToken;
      element(id).onclick = () => attempt(() => turn({ pageToken }));
    }
    show("leaderboard");
  };
  element("open-leaderboard").onclick = () => attempt(() => turn({}));
  element("around-me").onclick = () => attempt(async () => turn({ aroundPlayerId: await logIn() }));
  element("close-leaderboard").onclick = showLobby;
}
