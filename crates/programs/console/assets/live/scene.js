// The match that is being watched: its title, its map and its roster.

import { bar, byId, cell, chip, element, numberCell, quiet, row, typed } from "../dom.js";
import { clock, count, shortId, teamColour } from "../format.js";
import { showMap } from "./map.js";

const TEAMS_SHOWN = 12;
const PLAYERS_SHOWN = 20;

/** Without arguments, shows that there is no match. */
export function showScene(match, scene) {
  const names = scene?.players.map(({ name, id }) => name || shortId(id));
  const hasMap = scene?.heroes.length > 0;
  byId("scene-title").textContent = match ? `${match.mode} · ${shortId(match.id)}` : "Match";
  byId("scene-title").href = match ? `#/match/${match.id}` : "#/";
  byId("scene-clock").textContent = match
    ? `${count(match.players)} players · ${match.sync_mode} · ${clock(scene.played_ms)} of ${clock(scene.length_ms)}`
    : "";
  byId("scene-note").textContent = hasMap ? "" : match ? "Only arena has a map." : "No match is running.";
  byId("roster").replaceChildren(...(scene ? teamTables(scene, names) : []));
  showMap(hasMap ? { id: match.id, heroes: scene.heroes, bases: scene.bases, names } : null);
}

function teamTables({ players, heroes }, names) {
  const seats = players.map((player, seat) => ({ ...player, name: names[seat], hero: heroes[seat] }));
  const teams = [...Map.groupBy(seats, (seat) => seat.team)].sort(([a], [b]) => a - b);
  const table = ([, team]) => element("table", "", ...team.slice(0, PLAYERS_SHOWN).map(playerRow));
  return teams.slice(0, TEAMS_SHOWN).map(table);
}

function playerRow({ id, name, team, server, rating, prediction_error, hero }) {
  const label = typed(name);
  label.style.color = teamColour(team);
  const line = row(cell(label), cell(chip(server)), numberCell(quiet(rating.toFixed(0))));
  line.title = prediction_error === null ? id : `${id}: prediction error ${prediction_error.toFixed(1)}`;
  if (hero) {
    const health = bar(hero.health);
    health.style.color = teamColour(team);
    line.append(cell(health), numberCell(`${hero.kills} / ${hero.deaths}`));
    line.classList.toggle("dead", hero.health === 0);
  }
  return line;
}
