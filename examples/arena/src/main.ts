// The way from Play to a result: the SDK's events lead from screen to screen.

import { Client, type Match, MusterError, type SearchState } from "@muster/client";
import { element } from "./dom.js";
import { Game } from "./game.js";
import { intercept } from "./network.js";
import {
  notify,
  show,
  showLoading,
  showParty,
  showQueue,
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

/** Each tab is a player of its own, so that one person can try a party. A real game uses `localStorage`. */
function deviceSecret(): string {
  sessionStorage.secret ??= crypto
    .getRandomValues(new Uint32Array(4))
    .map((part) => part | (2 ** 31))
    .join("-");
  return sessionStorage.secret;
}

/** Logs in and waits for a seat, unless the player has one. */
async function takeSeat(): Promise<void> {
  showWaiting("Connecting");
  const enter = async (): Promise<unknown> => {
    const admitted = client.next("admitted");
    playerId = (await client.login({ guest: { deviceSecret: deviceSecret() } })).playerId;
    await client.connect();
    sessionStorage.isSeated = true;
    return admitted;
  };
  seated ??= enter().catch((error) => {
    seated = undefined;
    throw error;
  });
  await seated;
  sessionStorage.name = name.value;
  await client.setPlayerOptions({ properties: { name: name.value.trim() || "Player" } });
}

/** Runs what a button does, and shows its refusal. */
function attempt(action: () => Promise<unknown>): void {
  notify("");
  action().catch((error) => {
    if (!(error instanceof MusterError)) throw error;
    notify(error.message);
    if (!game) show("home");
  });
}

async function search(): Promise<void> {
  wish.toPlay = true;
  await takeSeat();
  if (!wish.toPlay) return;
  wish.toPlay = false;
  showWaiting("Finding a match");
  await client.findMatch({ modes: [MODE] });
}

async function invite(): Promise<void> {
  await takeSeat();
  await client.createParty();
  const { code } = await client.shareCode();
  element<HTMLInputElement>("link").value = new URL(`#party=${code}`, location.href).href;
  show("home");
}

async function joinParty(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("party") ?? "";
  history.replaceState(null, "", location.pathname + location.search);
  document.body.dataset.party = "none";
  await takeSeat();
  await client.joinParty({ code });
  show("home");
}

/** After a reload, the session brings back the player's search or match by itself. */
async function comeBack(): Promise<void> {
  const connected = client.next("connected");
  const hasSeat = takeSeat();
  const [state] = await Promise.all([connected, hasSeat]);
  if (wish.toPlay) await search();
  else if (!match && !state.search?.searching) show("home");
}

async function cancel(): Promise<void> {
  const isSearching = !wish.toPlay;
  wish.toPlay = false;
  show("home");
  if (isSearching) await client.cancelSearch();
}

function noteInvitation(): void {
  if (location.hash.startsWith("#party=")) document.body.dataset.party = "invited";
}

function followSearch({ searching, readyCheck, ended }: SearchState): void {
  if (searching) showSearch(searching);
  if (readyCheck && !readyCheck.accepted)
    attempt(() => client.answerReadyCheck({ matchId: readyCheck.matchId, accept: true }));
  if (ended) show("home");
}

function stopGame(): void {
  game?.stop();
  game = undefined;
}

client.on("queue", (queue) => document.body.dataset.screen === "waiting" && showQueue(queue));
client.on("search", followSearch);
client.on("party", (party) => showParty(party, playerId));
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
  sessionStorage.removeItem("isSeated");
  stopGame();
  showParty({ partyId: "", members: [], invitations: [] }, playerId);
  notify(error?.message ?? "");
  show("home");
});

client.on("matchFound", (found) => {
  match = found.match;
  if (match?.game === "arena") return showLoading(match, playerId);
  match = undefined;
  client.leaveMatch();
  notify(`The mode ${MODE} is of another game than the arena.`);
  show("home");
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
  notify("");
});
client.on("matchEnded", ({ result }) => {
  if (result) showResult(result, match, playerId);
  match = undefined;
});

element("play").onclick = element("again").onclick = () => attempt(search);
element("invite").onclick = () => attempt(invite);
element("join").onclick = () => attempt(joinParty);
element("leave-party").onclick = () => attempt(() => client.leaveParty());
element("back").onclick = () => show("home");
element("link").onfocus = () => element<HTMLInputElement>("link").select();
element("cancel").onclick = () => attempt(cancel);
addEventListener("hashchange", noteInvitation);

name.value = sessionStorage.name ?? "";
element<HTMLDetailsElement>("panel").open = innerWidth > 900;
document.body.dataset.party = "none";
noteInvitation();
show("home");
if (sessionStorage.isSeated) attempt(comeBack);
