// Each mode's waits, quality and dodges over the last days.

import { call } from "../api.js";
import { element, heading, paragraph, quiet } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { plot } from "../plot.js";

const HOUR_MS = 3_600_000;
const SPANS = [
  [6, "6 hours"],
  [24, "1 day"],
  [72, "3 days"],
  [336, "14 days"],
];

export async function modesPage({ mode = "", hours = 72 }) {
  const trends = await call("GetTrends", { mode, span_ms: hours * HOUR_MS });
  const tab = (text, isCurrent, query) => {
    const href = `#/modes?${new URLSearchParams({ mode: trends.mode, hours, ...query })}`;
    return element("a", { href, ariaCurrent: isCurrent ? "true" : null }, text);
  };
  const modes = trends.modes.map((own) => tab(own, own === trends.mode, { mode: own }));
  const spans = SPANS.map(([own, text]) => tab(text, own === Number(hours), { hours: own }));
  return [
    heading("Modes"),
    element(
      "div",
      "tabs",
      element("nav", { ariaLabel: "Mode" }, modes),
      element("nav", { ariaLabel: "Time" }, spans),
    ),
    totals(trends.total),
    element(
      "div",
      "plots",
      plots(trends.periods).map((own) => element("section", "card", own)),
    ),
    paragraph(quiet(`Each point covers ${duration(trends.period_ms)}, and the last is not complete yet.`)),
  ];
}

function totals(total) {
  const tiles = {
    Matches: count(total.matches),
    "Median wait": duration(total.wait_p50_ms),
    "Wait at p90": duration(total.wait_p90_ms),
    "Team gap": count(total.team_gap),
    Dodges: count(total.dodges),
  };
  const tile = ([name, value]) => element("div", "card figure", quiet(name), element("strong", "", value));
  return element("div", "tiles", Object.entries(tiles).map(tile));
}

function plots(periods) {
  const of = (key) => periods.map((period) => period[key]);
  const all = [
    {
      title: "Wait for a match",
      lines: { median: of("wait_p50_ms"), p90: of("wait_p90_ms") },
      format: duration,
      leastStep: 100,
    },
    {
      title: "Matches formed, and searches given up",
      lines: { matches: of("matches"), "given up": of("given_up") },
      format: count,
    },
    { title: "Quality: the gap between the teams' ratings", lines: { gap: of("team_gap") }, format: count },
    {
      title: "Quality: the favourite's predicted chance",
      lines: { chance: of("favourite_chance") },
      format: percent,
      fromZero: false,
      leastStep: 0.02,
    },
    { title: "Dodges: failed ready checks and no-shows", lines: { players: of("dodges") }, format: count },
  ];
  return all.map((own) => plot({ times: of("start_ms"), ...own }));
}
