// The totals, and the tables of servers, modes and matches.

import { bar, byId, cell, chip, element, fill, numberCell, quiet, row, svg } from "../dom.js";
import { clock, count, duration, shortId } from "../format.js";

const HISTORY = 120;
const NEARLY_FULL = 0.9;
const MIRRORS_SHOWN = 3;

const sum = (items, key) => items?.reduce((total, item) => total + item[key], 0);
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

export const isSilent = (server) => server.state === "silent";

const FIGURES = [
  ["Players seated", count, ({ servers }) => (servers.some(isSilent) ? null : sum(servers, "seated"))],
  ["Waiting for a seat", count, ({ servers }) => sum(servers, "waiting")],
  ["Searching", count, ({ matchmaker }) => sum(matchmaker?.modes, "searching")],
  ["Matches running", count, ({ matchmaker }) => matchmaker?.matches],
  ["Median sync delay", duration, ({ matches }) => median(matches.map((it) => it.delay_ms))],
].map(([label, format, measure]) => ({ label, format, measure, history: [] }));

export function showOverview(overview) {
  byId("figures").replaceChildren(...FIGURES.map((it) => figure(it, it.measure(overview))));
  fill(byId("servers"), overview.servers.map(serverRow), "No game server is listed.");
  fill(byId("modes"), overview.matchmaker?.modes.map(modeRow) ?? [], "No matchmaker leads.");
}

export function showMatches(matches, watched) {
  const body = byId("matches");
  const focused = body.querySelector("tr:focus-within")?.dataset.id;
  const rows = matches.toSorted((a, b) => b.age_ms - a.age_ms).map((it) => matchRow(it, it === watched));
  fill(body, rows, "No match is running.");
  rows
    .find((it) => it.dataset.id === focused)
    ?.querySelector("button")
    .focus({ preventScroll: true });
}

function figure({ label, format, history }, value) {
  history.push(value ?? history.at(-1) ?? 0);
  if (history.length > HISTORY) history.shift();
  return element(
    "div",
    "card figure",
    quiet(label),
    element("strong", "", format(value)),
    sparkline(history),
  );
}

function sparkline(values) {
  const [last, top] = [values.length - 1, Math.max(...values, 1)];
  const points = values.map((value, index) => `${index},${1 - value / top}`).join(" ");
  const chart = svg("svg", {
    viewBox: `0 0 ${last || 1} 1`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  chart.append(svg("polygon", { points: `0,1 ${points} ${last},1` }), svg("polyline", { points }));
  return chart;
}

function serverRow({ name, region, state, capacity, used, waiting, seated, playing }) {
  const remark = state === "serving" ? "" : element("span", state === "silent" ? "bad" : "warn", ` ${state}`);
  const line = row(
    cell(region ? chip(region) : "", name, remark),
    cell(bar(used / capacity, used >= NEARLY_FULL * capacity ? "warn" : "")),
    numberCell(count(used), quiet(` / ${count(capacity)}`)),
    numberCell(element("span", waiting ? "warn" : "quiet", count(waiting))),
  );
  line.title = `${count(seated)} players seated, ${count(playing)} of them in matches`;
  return line;
}

function modeRow({ name, searching, wait_ms, formed, favourites }) {
  const wins = favourites?.toReversed().map((share) => `${Math.round(100 * share)}%`);
  return row(
    cell(name),
    numberCell(count(searching)),
    numberCell(duration(wait_ms)),
    numberCell(count(formed)),
    numberCell(wins?.join(" / ") ?? ""),
  );
}

function matchRow({ id, mode, mirrors, players, sync_mode, age_ms, delay_ms }, isWatched) {
  const hidden = mirrors.length - MIRRORS_SHOWN;
  const chips = mirrors
    .toSorted()
    .slice(0, MIRRORS_SHOWN)
    .concat(hidden > 0 ? [`+${hidden}`] : []);
  const line = row(
    cell(element("button", "id", shortId(id))),
    cell(mode),
    cell(...chips.map((name) => chip(name))),
    numberCell(quiet(clock(age_ms))),
    numberCell(duration(delay_ms)),
  );
  line.dataset.id = id;
  line.title = `${id}: ${count(players)} players, ${sync_mode}, on ${mirrors.join(", ")}`;
  line.classList.toggle("watched", isWatched);
  return line;
}
