// The live page and its two polls: of the cluster, and of the match that is being watched.

import { poll, read } from "../api.js";
import { byId } from "../dom.js";
import { isSilent, showMatches, showOverview } from "./overview.js";
import { showScene } from "./scene.js";

const OVERVIEW_MS = 1000;
const SCENE_MS = 150;
const page = byId("live");

let matches = [];
let watched;

export function showLive(isShown) {
  page.hidden = !isShown;
  setStatus("");
  if (isShown) refreshOverview();
}

function setStatus(text, isBad = false) {
  const status = byId("status");
  if (status.textContent !== text) status.textContent = text;
  status.classList.toggle("bad", isBad);
  page.classList.toggle("stale", isBad);
}

/** Watches that match while it runs, and then the youngest that has a map. */
function watch(id) {
  const youngest = matches.toSorted((a, b) => a.age_ms - b.age_ms);
  watched =
    matches.find((match) => match.id === id) ??
    youngest.find((match) => match.game === "arena") ??
    youngest[0];
  showMatches(matches, watched);
}

async function refreshOverview() {
  const overview = await read("overview").catch(() => null);
  if (page.hidden) return;
  if (!overview) return setStatus("The gateway does not answer", true);
  // Silence is no news that the matches have ended.
  if (overview.matches.length || !overview.servers.some(isSilent)) matches = overview.matches;
  showOverview(overview);
  watch(watched?.id);
  setStatus("Live");
}

async function refreshScene() {
  const match = watched;
  if (!match) return showScene();
  // If this fails the match has most likely ended, and the next overview picks another.
  const scene = await read(`servers/${match.seen_on}/matches/${match.id}`).catch(() => null);
  if (scene && match.id === watched?.id) showScene(match, scene);
}

byId("matches").addEventListener("click", (event) => watch(event.target.closest("tr")?.dataset.id));
poll(
  OVERVIEW_MS,
  () => true,
  () => page.hidden || refreshOverview(),
);
poll(
  SCENE_MS,
  () => true,
  () => page.hidden || refreshScene(),
);
