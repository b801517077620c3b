// Draws one frame of the match on the canvas.

import { type Controls, STICK_RADIUS } from "./controls.js";
import type { Base, Hero, Vector, World } from "./generated/arena.js";
import { at, type Deed, EDGE, FULL_HEALTH, POWERS, way, weaponOf } from "./rules.js";

export const DEED_MS = 700;
const [ALLY, ENEMY, GOLD, GREEN, DARK] = ["#4cc3ff", "#ff6470", "#ffd35c", "#6df2a3", "#0b1220"];
const [HERO_RADIUS, BASE_RADIUS, TILE] = [58, 170, 250];
/** The screen shows about a square of this many units, whatever its shape. */
const VIEW = 2500;
const TAU = 2 * Math.PI;

export interface Scene {
  world: World;
  seat: number;
  names: string[];
  /** Where to show each living hero. */
  positions: (Vector | undefined)[];
  camera: Vector;
  deeds: (Deed & { ageMs: number })[];
  stick: Controls["stick"];
}

export class Painter {
  readonly #pen: CanvasRenderingContext2D;
  #scale = 1;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.#pen = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  }

  draw(scene: Scene): void {
    const [pen, { world, camera, positions }] = [this.#pen, scene];
    const [density, { clientWidth: width, clientHeight: height }] = [
      Math.min(2, devicePixelRatio),
      this.canvas,
    ];
    const size = { width: Math.round(width * density), height: Math.round(height * density) };
    if (size.width !== this.canvas.width || size.height !== this.canvas.height)
      Object.assign(this.canvas, size);
    const own = world.heroes[scene.seat];
    const colour = (team: number): string => (team === own?.team ? ALLY : ENEMY);
    this.#scale = Math.sqrt(width * height) / VIEW;
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.fillStyle = DARK;
    pen.fillRect(0, 0, width, height);

    pen.save();
    pen.translate(width / 2, height / 2);
    pen.scale(this.#scale, this.#scale);
    pen.translate(-camera.x, -camera.y);
    this.#ground();
    for (const [team, base] of world.bases.entries()) this.#base(base, colour(team));
    if (own?.health) this.#circle(camera, POWERS[weaponOf(own)].range, "#ffffff08", "#ffffff30", 3);
    for (const [seat, hero] of [...world.heroes.entries()].sort(
      ([one], [other]) => Number(one === scene.seat) - Number(other === scene.seat),
    )) {
      const [position, isHit] = [
        positions[seat],
        scene.deeds.some((it) => it.victim === seat && it.power !== "mend" && it.ageMs < 120),
      ];
      if (position)
        this.#hero(
          hero,
          position,
          isHit ? "#fff" : colour(hero.team),
          seat === scene.seat,
          scene.names[seat] ?? "",
        );
    }
    for (const deed of scene.deeds)
      this.#deed(deed, positions, colour(world.heroes[deed.seat]?.team ?? 0), scene.seat);
    pen.restore();

    const target = world.bases.find((base, team) => team !== own?.team && base.health > 0);
    if (target) this.#signpost(way(camera, at(target)), width, height);
    this.#minimap(scene, colour, width, height);
    if (scene.stick?.isTouch) this.#stick(scene.stick.from, way(scene.stick.from, scene.stick.to));
  }

  #ground(): void {
    const pen = this.#pen;
    pen.fillStyle = "#14233a";
    pen.fillRect(-EDGE, -EDGE, 2 * EDGE, 2 * EDGE);
    pen.fillStyle = "#1a2d49";
    pen.beginPath();
    pen.roundRect(-2750, -1125, 5500, 2250, 750);
    pen.fill();
    pen.beginPath();
    for (let line = -EDGE; line <= EDGE; line += TILE) {
      pen.moveTo(line, -EDGE);
      pen.lineTo(line, EDGE);
      pen.moveTo(-EDGE, line);
      pen.lineTo(EDGE, line);
    }
    this.#paint(undefined, "#ffffff0d", 3);
    this.#circle({ x: 0, y: 0 }, 420, undefined, "#ffffff14", 16);
  }

  #base(base: Base, colour: string): void {
    const [pen, { x, y }] = [this.#pen, at(base)];
    this.#circle({ x, y }, 640, `${colour}12`, `${colour}28`, 6);
    for (const [radius, fill] of [
      [BASE_RADIUS, DARK],
      [BASE_RADIUS * 0.55, base.health > 0 ? colour : DARK],
    ] as const) {
      pen.beginPath();
      for (let corner = 0; corner < 6; corner++)
        pen.lineTo(x + radius * Math.cos((corner * TAU) / 6), y + radius * Math.sin((corner * TAU) / 6));
      pen.closePath();
      this.#paint(fill, colour, 12);
    }
    pen.beginPath();
    pen.arc(x, y, BASE_RADIUS + 45, -TAU / 4, TAU * (base.health / base.fullHealth - 0.25));
    this.#paint(undefined, colour, 22);
  }

  #hero(hero: Hero, { x, y }: Vector, colour: string, isOwn: boolean, name: string): void {
    const pen = this.#pen;
    this.#circle({ x, y: y + 16 }, HERO_RADIUS, "#0006");
    pen.save();
    pen.translate(x, y);
    pen.rotate(hero.facing ? Math.atan2(hero.facing.y, hero.facing.x) : x > 0 ? TAU / 2 : 0);
    pen.beginPath();
    if (hero.weapon === "sword") pen.roundRect(30, 26, 100, 10, 5);
    else pen.arc(22, 0, HERO_RADIUS + 8, -0.9, 0.9);
    this.#paint(undefined, "#e8f0ff", 11);
    this.#circle({ x: 0, y: 0 }, HERO_RADIUS, colour, isOwn ? GOLD : DARK, isOwn ? 14 : 8);
    for (const side of [-17, 17]) this.#circle({ x: 26, y: side }, 9, DARK);
    pen.restore();
    for (const [share, fill] of [
      [1, "#000a"],
      [hero.health / FULL_HEALTH, isOwn ? GREEN : colour],
    ] as const) {
      pen.beginPath();
      pen.roundRect(x - 66, y - 104, 132 * share, 18, 9);
      this.#paint(fill);
    }
    this.#text(name, x, y - 118, isOwn ? GOLD : "#c9d6ea", 11);
  }

  #deed(
    { power, seat, victim, to: place, ageMs }: Scene["deeds"][number],
    positions: Scene["positions"],
    colour: string,
    own: number,
  ): void {
    const [pen, age] = [this.#pen, ageMs / DEED_MS];
    const to = positions[victim ?? -1] ?? place;
    const from = positions[seat] ?? to;
    const along = (share: number): Vector => ({
      x: from.x + (to.x - from.x) * share,
      y: from.y + (to.y - from.y) * share,
    });
    const [flight, tint] = [
      Math.min(1, ageMs / 160),
      power === "mend" ? GREEN : power === "bolt" ? GOLD : colour,
    ];
    pen.globalAlpha = 1 - age;
    pen.beginPath();
    if (power === "bolt" && age < 0.5) {
      for (let part = 0; part <= 8; part++) {
        const [{ x, y }, swing] = [along(part / 8), part % 8 === 0 ? 0 : 70];
        pen.lineTo(x + swing * (Math.random() - 0.5), y + swing * (Math.random() - 0.5));
      }
    } else if (power !== "mend" && flight < 1) {
      for (const { x, y } of [along(Math.max(0, flight - 0.3)), along(flight)]) pen.lineTo(x, y);
    }
    this.#paint(undefined, tint, power === "bow" ? 10 : 18);
    this.#circle(to, HERO_RADIUS + age * (power === "mend" ? 160 : 60), undefined, tint, 8 * (1 - age));
    if (seat === own || victim === own) {
      this.#text(
        `${power === "mend" ? "+" : "−"}${POWERS[power].amount}`,
        to.x + 90,
        to.y - 40 - age * 130,
        power === "mend" ? GREEN : "#fff",
        15,
      );
    }
    pen.globalAlpha = 1;
  }

  /** Points to the enemy's base while it is off the screen. */
  #signpost({ x, y }: Vector, width: number, height: number): void {
    const reach = Math.max(
      Math.abs(x * this.#scale) / (width / 2 - 28),
      Math.abs(y * this.#scale) / (height / 2 - 110),
    );
    if (reach < 1.15) return;
    const pen = this.#pen;
    pen.save();
    pen.translate(width / 2 + (x * this.#scale) / reach, height / 2 + (y * this.#scale) / reach);
    pen.rotate(Math.atan2(y, x));
    pen.fillStyle = ENEMY;
    pen.fill(new Path2D("M14 0-10 13-4 0-10-13Z"));
    pen.restore();
  }

  #minimap(
    { world, positions, seat }: Scene,
    colour: (team: number) => string,
    width: number,
    height: number,
  ): void {
    const size = Math.min(170, width / 3.6);
    const [left, top, scale] = [12, height - 12 - size / 2, size / 5600];
    const within = (value: number, limit: number): number => Math.max(4, Math.min(limit - 4, value));
    const place = ({ x, y }: Vector): Vector => ({
      x: left + within(size / 2 + x * scale, size),
      y: top + within(size / 4 + y * scale, size / 2),
    });
    this.#pen.beginPath();
    this.#pen.roundRect(left, top, size, size / 2, 10);
    this.#paint("#0b1220cc", "#ffffff22", 1);
    for (const [team, base] of world.bases.entries())
      this.#circle(place(at(base)), 6, undefined, colour(team), 2);
    for (const [other, position] of positions.entries()) {
      if (position)
        this.#circle(
          place(position),
          other === seat ? 4 : 2.5,
          other === seat ? GOLD : colour(world.heroes[other]?.team ?? 0),
        );
    }
  }

  #stick(from: Vector, pull: Vector): void {
    const share = Math.min(1, STICK_RADIUS / Math.hypot(pull.x, pull.y));
    this.#circle(from, STICK_RADIUS, "#ffffff14", "#ffffff44", 2);
    this.#circle({ x: from.x + pull.x * share, y: from.y + pull.y * share }, 22, "#ffffff88");
  }

  #text(text: string, x: number, y: number, colour: string, pixels: number): void {
    Object.assign(this.#pen, {
      font: `600 ${Math.round(pixels / this.#scale)}px system-ui, sans-serif`,
      textAlign: "center",
      fillStyle: colour,
    });
    this.#pen.fillText(text, x, y);
  }

  #circle({ x, y }: Vector, radius: number, fill?: string, stroke?: string, width?: number): void {
    this.#pen.beginPath();
    this.#pen.arc(x, y, radius, 0, TAU);
    this.#paint(fill, stroke, width);
  }

  #paint(fill?: string, stroke?: string, width = 1): void {
    Object.assign(this.#pen, {
      fillStyle: fill,
      strokeStyle: stroke,
      lineWidth: width,
      lineCap: "round",
      lineJoin: "round",
    });
    if (fill) this.#pen.fill();
    if (stroke) this.#pen.stroke();
  }
}
