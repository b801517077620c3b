// The moving map of an arena match. Heroes glide from where they were drawn to their latest place.

import { byId } from "../dom.js";
import { teamColour } from "../format.js";

const GLIDE_MS = 120;
const GRID = 250;
/** Around the bases, in the arena's units. The view widens for a hero who goes further. */
const MARGIN = [450, 1100];
/** With more heroes than this, they are drawn as dots without names. */
const CROWD = 24;
const LONGEST_NAME = 14;
/** So many of a hero's latest places are drawn behind it. */
const TRAIL = 12;
const TURN = 2 * Math.PI;

const canvas = byId("map");
const pen = canvas.getContext("2d");

let world = null;
/** By seat, in the arena's units. */
let places = [];
let trails = [];
let reach = [0, 0];
let drawnAt = 0;

export function showMap(next) {
  if (!next || next.id !== world?.id) [places, trails, reach] = [[], [], [0, 0]];
  next?.heroes.forEach((hero, seat) => {
    // A respawn is a jump.
    if (!places[seat] || !world.heroes[seat]?.health) [places[seat], trails[seat]] = [[...hero.at], []];
    trails[seat] = [[...places[seat]], ...trails[seat]].slice(0, TRAIL);
  });
  world = next;
}

function draw(now) {
  requestAnimationFrame(draw);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  if (!world || !width) return;
  glide(1 - Math.exp((drawnAt - now) / GLIDE_MS));
  drawnAt = now;

  const scale = Math.min(width / reach[0], height / reach[1]) / 2;
  const onScreen = ([x, y]) => [x * scale, y * scale];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(width / 2, height / 2);
  pen.textAlign = "center";
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;

  drawGrid(width / 2, height / 2, GRID * scale);
  world.bases.forEach((base, team) => {
    drawBase(onScreen(base.at), base.health, teamColour(team), scale);
  });
  const heroes = world.heroes.map((hero, seat) => ({ ...hero, seat, at: onScreen(places[seat]) }));
  const living = heroes.filter((hero) => hero.health > 0);
  if (heroes.length > CROWD) {
    for (const { at, team } of living) disc(at, 2.5, teamColour(team));
    return;
  }
  for (const { seat, at, team, struck } of living) {
    drawTrail([at, ...trails[seat].map(onScreen)], teamColour(team));
    if (heroes[struck]?.health) line(at, heroes[struck].at, "#ffffff50", 1);
  }
  living.forEach(drawHero);
  drawNames(living);
}

function glide(fraction) {
  for (const axis of [0, 1]) {
    world.heroes.forEach(({ at }, seat) => {
      places[seat][axis] += fraction * (at[axis] - places[seat][axis]);
    });
    const bases = world.bases.map(({ at }) => Math.abs(at[axis]) + MARGIN[axis]);
    const wanted = Math.max(...bases, ...places.map((at) => Math.abs(at[axis]) + GRID));
    reach[axis] = reach[axis] ? reach[axis] + (fraction * (wanted - reach[axis])) / 4 : wanted;
  }
}

function drawGrid(right, bottom, step) {
  const colour = (offset) => (offset ? "#ffffff09" : "#ffffff1c");
  for (let offset = 0; offset < Math.max(right, bottom); offset += step) {
    for (const at of new Set([offset, -offset])) {
      line([at, -bottom], [at, bottom], colour(offset), 1);
      line([-right, at], [right, at], colour(offset), 1);
    }
  }
}

function drawBase([x, y], health, colour, scale) {
  const glow = pen.createRadialGradient(x, y, 0, x, y, 1300 * scale);
  glow.addColorStop(0, `${colour}38`);
  glow.addColorStop(1, `${colour}00`);
  disc([x, y], 1300 * scale, glow);
  disc([x, y], 21, "#0b101b");
  gauge([x, y], 23, health, colour, 4);
  pen.fillStyle = colour;
  pen.fillText(`${Math.ceil(100 * health)}%`, x, y + 4);
}

function drawTrail(points, colour) {
  points.slice(1).forEach((point, index) => {
    pen.globalAlpha = 0.35 * (1 - index / TRAIL);
    line(points[index], point, colour, 4);
  });
  pen.globalAlpha = 1;
}

function drawHero({ at, facing, team, health, has_sword }) {
  const [[x, y], colour, angle] = [at, teamColour(team), Math.atan2(facing[1], facing[0])];
  const tip = has_sword ? 19 : 14;
  line(at, [x + tip * Math.cos(angle), y + tip * Math.sin(angle)], has_sword ? "#ffffff" : colour, 2);
  disc(at, 5.5, colour);
  gauge(at, 9, health, colour, 2);
}

/** Each above its hero or else below, and not at all if both would cover something. */
function drawNames(heroes) {
  const taken = heroes.map(({ at: [x, y] }) => ({ x, y, width: 18 }));
  pen.fillStyle = "#c5cfe2";
  for (const {
    seat,
    at: [x, middle],
  } of heroes) {
    const name = [...(world.names[seat] ?? "")].slice(0, LONGEST_NAME).join("");
    const { width } = pen.measureText(name);
    const isFree = (y) =>
      taken.every((it) => Math.abs(it.y - y) > 14 || 2 * Math.abs(it.x - x) > it.width + width);
    const y = [middle - 20, middle + 20].find(isFree);
    if (y === undefined) continue;
    taken.push({ x, y, width });
    pen.fillText(name, x, y + 4);
  }
}

/** A ring, of which `fraction` is lit. */
function gauge([x, y], radius, fraction, colour, width) {
  for (const [part, style] of [
    [1, `${colour}30`],
    [fraction, colour],
  ]) {
    pen.beginPath();
    pen.arc(x, y, radius, -TURN / 4, TURN * (part - 1 / 4));
    stroke(style, width);
  }
}

function disc([x, y], radius, style) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fillStyle = style;
  pen.fill();
}

function line(from, to, style, width) {
  pen.beginPath();
  pen.moveTo(...from);
  pen.lineTo(...to);
  stroke(style, width);
}

function stroke(style, width) {
  [pen.strokeStyle, pen.lineWidth] = [style, width];
  pen.stroke();
}

requestAnimationFrame(draw);
