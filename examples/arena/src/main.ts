// The way from Play to a result: the SDK's events lead from screen to screen.

import { Client, type Match, type SearchState } from "@muster/client";
import { element, linkTo } from "./dom.js";
import { Game } from "./game.js";
import { bindLeaderboard, showRank } from "./ladder.js";
import { intercept } from "./network.js";
import { bindRoom, showRoom } from "./room.js";
import {
  attempt,
  isShown,
  notify,
  show,
  showLoading,
  showLobby,
  showParty,
  showQueue,
  showRematch,
  showResult,
  showSearch,
  showWaiting,
} from "./screens.js";

const MODE = new URLSearchParams(location.search).get("mode") ?? "arena-5v5";
/** There is nothing to load, but a person wants to see the teams. */
const LOADING_MS = 1500;

const client = await Client.open({ gateways: [location.origin], intercept });
const name = element<HTMLInputElement>("name");
/** The player has pressed Play, and has not cancelled. It outlasts a reload in the queue. */
const wish = {
  get toPlay(): boolean {
    return sessionStorage.toPlay === "true";
  },
  set toPlay(value: boolean) {
    sessionStorage.toPlay = value;
  },
};
let playerId = "";
let seated: Promise<unknown> | undefined;
let match: Match | undefined;
let game: Game | undefined;
let lastMatchId = "";

/** Each tab is a player of its own, so that one person can try a party. A real game uses `localStorage`. */
function deviceSecret(): string {
  sessionStorage.secret ??= crypto
    .getRandomValues(new Uint32Array(4))
    .map((part) => part | (2 ** 31))
    .join("-");
  return sessionStorage.secret;
}

/** Logs in once, and takes the name that the player has typed. Gives their id. */
async function logIn(): Promise<string> {
  playerId ||= (await client.login({ guest: { deviceSecret: deviceSecret() } })).playerId;
  sessionStorage.name = name.value;
  await client.setDisplayName({ name: name.value.trim().replace(/\s+/g, " ") });
  await showRank(client);
  return playerId;
}

/** Logs in and waits for a seat, unless the player has one. */
async function takeSeat(): Promise<void> {
  showWaiting("Connecting");
  await logIn();
  const enter = async (): Promise<unknown> => {
    const admitted = client.next("admitted");
    await client.connect();
    sessionStorage.isSeated = true;
    return admitted;
  };
  seated ??= enter().catch((error) => {
    seated = undefined;
    throw error;
  });
  await seated;
}

async function search(): Promise<void> {
  wish.toPlay = true;
  await takeSeat().catch((error) => {
    wish.toPlay = false;
    throw error;
  });
  if (!wish.toPlay) return;
  wish.toPlay = false;
  showWaiting("Finding a match");
  await client.findMatch({ modes: [MODE] });
}

async function invite(): Promise<void> {
  await takeSeat();
  await client.createParty();
  const { code } = await client.shareCode();
  element<HTMLInputElement>("link").value = linkTo("party", code);
  show("home");
}

async function openRoom(): Promise<void> {
  await takeSeat();
  await client.openRoom({ mode: MODE });
  show("room");
}

/** Goes to the party, the room or the match whose code is in the page's address. */
async function followLink(): Promise<void> {
  const [kind, code = ""] = location.hash.slice(1).split("=");
  history.replaceState(null, "", location.pathname + location.search);
  document.body.dataset.party = "none";
  await takeSeat();
  if (kind === "watch") return void (await client.joinMatch({ code }));
  if (kind === "party") await client.joinParty({ code });
  else await joinRoom(code);
  if (!match) show(kind === "party" ? "home" : "room");
}

/** One who comes to a full room may still watch. */
function joinRoom(code: string): Promise<unknown> {
  return client.joinRoom({ code }).catch((error) => {
    if (error.reason !== "noPlace") throw error;
    return client.joinRoom({ code, spectate: true });
  });
}

async function shareMatch(): Promise<void> {
  const [link, { code }] = [
    element<HTMLInputElement>("watch-link"),
    await client.shareMatch({ spectate: true }),
  ];
  Object.assign(link, { value: linkTo("watch", code), hidden: false }).select();
}

/** After a reload, the session brings back the player's search or match by itself. */
async function comeBack(): Promise<void> {
  const connected = client.next("connected");
  const hasSeat = takeSeat();
  const [state] = await Promise.all([connected, hasSeat]);
  if (wish.toPlay) await search();
  else if (!match && !state.search?.searching) showLobby();
}

async function cancel(): Promise<void> {
  const isSearching = !wish.toPlay;
  wish.toPlay = false;
  showLobby();
  if (match) {
    // Slots that are still on their way must not bring the match back to the screen.
    match = undefined;
    stopGame();
    await client.stopWatching();
  } else if (isSearching) await client.cancelSearch();
}

function noteInvitation(): void {
  if (location.hash.startsWith("#party=")) document.body.dataset.party = "invited";
  if (/^#(room|watch)=/.test(location.hash)) document.body.dataset.party = "visiting";
}

function followSearch({ searching, readyCheck, ended }: SearchState): void {
  if (searching) showSearch(searching);
  if (readyCheck && !readyCheck.accepted)
    attempt(() => client.answerReadyCheck({ matchId: readyCheck.matchId, accept: true }));
  if (ended) showLobby();
}

function stopGame(): void {
  game?.stop();
  game = undefined;
}

client.on("queue", (queue) => isShown("waiting") && showQueue(queue));
client.on("search", followSearch);
client.on("party", (party) => showParty(party, playerId));
client.on("room", (room) => {
  showRoom(room, playerId);
  if (isShown("home", "room")) showLobby();
});
client.on("rematch", (rematch) => showRematch(rematch, playerId));
client.on("connected", (state) => {
  notify("");
  if (state.search?.searching) showSearch(state.search.searching);
});
client.on("reconnecting", () => notify("Reconnecting…"));
client.on("paused", () => notify("Reconnecting…"));
client.on("resumed", () => notify(""));
client.on("idleWarning", () => notify("Others wait for a seat. Play now to keep yours."));
client.on("sessionEnded", ({ error }) => {
  seated = undefined;
  playerId = "";
  sessionStorage.removeItem("isSeated");
  stopGame();
  showParty({ partyId: "", members: [], invitations: [], displayNames: {} }, playerId);
  document.body.dataset.room = "none";
  notify(error?.message ?? "");
  show("home");
});

client.on("matchFound", (found) => {
  match = found.match;
  document.body.dataset.role = "player";
  if (match?.game === "arena") return showLoading(match, playerId);
  match = undefined;
  client.leaveMatch();
  notify(`The mode ${MODE} is of another game than the arena.`);
  show("home");
});
client.on("watching", (watching) => {
  match = watching.match?.game === "arena" ? watching.match : undefined;
  if (!match) return showLobby();
  document.body.dataset.role = "spectator";
  const delay = Math.round(((match.spectatorDelaySlots ?? 0) * match.slotMs) / 1000);
  showWaiting("Waiting for the match to begin", delay > 0 ? `Spectators are ${delay} s behind.` : "");
});
client.on("matchChanged", (changed) => {
  match = changed.match;
  if (game && match) game.match = match;
});
client.on("reset", (reset) => {
  if (game) game.reset(reset);
  else if (match) {
    const own = new Game(client, match, reset);
    game = own;
    setTimeout(() => game === own && client.reportLoaded(), LOADING_MS);
  }
  if (game && reset.snapshot?.phase === "playing") show("match");
});
client.on("confirmed", ({ slot }) => {
  if (slot) game?.confirm(slot);
  if (game && slot?.phase === "playing") show("match");
});
client.on("replay", () => game?.replay());
client.on("playEnded", () => {
  stopGame();
  element("watch-link").hidden = true;
  notify("");
});
client.on("matchEnded", ({ result }) => {
  if (result) showResult(result, match, playerId);
  attempt(() => showRank(client));
  lastMatchId = result?.matchId ?? "";
  match = undefined;
});

element("play").onclick = element("again").onclick = () => attempt(search);
element("invite").onclick = () => attempt(invite);
element("open-room").onclick = () => attempt(openRoom);
element("join").onclick = element("visit").onclick = () => attempt(followLink);
element("rematch").onclick = () =>
  attempt(() => client.answerRematch({ matchId: lastMatchId, accept: true }));
element("share").onclick = () => attempt(shareMatch);
element("next-hero").onclick = () => game?.followNextHero();
element("leave-party").onclick = () => attempt(() => client.leaveParty());
element("back").onclick = () => {
  showLobby();
  attempt(() => client.answerRematch({ matchId: lastMatchId, accept: false }));
};
for (const id of ["link", "room-link"]) element(id).onfocus = () => element<HTMLInputElement>(id).select();
element("cancel").onclick = element("stop-watching").onclick = () => attempt(cancel);
bindRoom(client);
bindLeaderboard(client, logIn);
addEventListener("hashchange", noteInvitation);

name.value = sessionStorage.name ?? "";
element<HTMLDetailsElement>("panel").open = innerWidth > 900;
document.body.dataset.party = document.body.dataset.room = "none";
noteInvitation();
show("home");
if (sessionStorage.isSeated) attempt(comeBack);
