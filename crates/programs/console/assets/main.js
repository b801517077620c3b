// Signing in, and showing the page that the address names.

import { hasToken, may, signIn, signOut } from "./api.js";
import { notify } from "./dialog.js";
import { byId, element, heading, paragraph, replace } from "./dom.js";
import { word } from "./format.js";
import { showLive } from "./live/index.js";
import { auditPage } from "./pages/audit.js";
import { clusterPage } from "./pages/cluster.js";
import { matchPage } from "./pages/match.js";
import { modesPage } from "./pages/modes.js";
import { playerPage } from "./pages/player.js";
import { rulesPage } from "./pages/rules.js";
import { searchPage } from "./pages/search.js";
import { staffPage } from "./pages/staff.js";

/** Each has its path, its name, and a call that it needs. */
const MENU = [
  ["", "Live", "GetStatus"],
  ["players", "Players", "FindPlayers"],
  ["cluster", "Cluster", "GetStatus"],
  ["modes", "Modes", "GetTrends"],
  ["rules", "Rules", "GetRules"],
  ["staff", "Staff", "ListStaff"],
  ["audit", "Audit log", "ListAudit"],
];
const PAGES = new Map(
  Object.entries({
    players: searchPage,
    player: playerPage,
    match: matchPage,
    cluster: clusterPage,
    modes: modesPage,
    rules: rulesPage,
    staff: staffPage,
    audit: auditPage,
  }),
);

/** A page whose data comes after the user has gone on is dropped. */
let visits = 0;

async function route(isReload) {
  const visit = ++visits;
  const [path, query] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const link = ([own, text]) =>
    element("a", { href: `#/${own}`, ariaCurrent: own === name ? "page" : null }, text);
  replace(byId("pages"), MENU.filter(([, , method]) => may(method)).map(link));
  const page = PAGES.get(name);
  byId("page").ariaBusy = "true";
  const failure = (error) => [heading("This page cannot be shown"), paragraph(error.message)];
  const content = await page?.({ ...Object.fromEntries(new URLSearchParams(query)), id }).catch(failure);
  if (visit !== visits) return;
  byId("page").ariaBusy = null;
  showLive(!page);
  byId("page").hidden = !page;
  replace(byId("page"), content);
  document.title = `${byId("page").querySelector("h1")?.firstChild.textContent ?? "Live"} · Muster`;
  if (isReload) return;
  scrollTo(0, 0);
  (byId("page").querySelector("[autofocus]") ?? byId(page ? "page" : "live")).focus({ preventScroll: true });
}

async function enter(token) {
  try {
    const { name, role } = await signIn(token);
    byId("caller").textContent = `${name} · ${word(role)}`;
    byId("sign-in").hidden = true;
    byId("sign-out").hidden = false;
    await route();
  } catch (error) {
    if (hasToken()) leave(error.message);
  }
}

function leave(reason = "") {
  visits++;
  byId("page").ariaBusy = null;
  signOut();
  showLive(false);
  byId("dialog").close();
  for (const id of ["page", "pages", "caller"]) byId(id).replaceChildren();
  byId("page").hidden = byId("sign-out").hidden = true;
  byId("sign-in").hidden = false;
  byId("refusal").textContent = reason;
  byId("token").focus();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  byId("token").value = "";
  if (/^[ -~]+$/.test(token)) enter(token);
  else leave("A token has only ASCII characters.");
});
byId("sign-out").addEventListener("click", () => {
  signOut();
  // Nothing that this user has seen or typed stays for the next.
  location.reload();
});
addEventListener("token-refused", () => leave("The gateway does not accept that token."));
addEventListener("hashchange", () => hasToken() && route());
addEventListener("reload", () => hasToken() && route(true));
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message, "bad");
});

if (hasToken()) enter();
else leave();
