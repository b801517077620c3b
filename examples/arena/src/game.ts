// One match on the screen: it follows the confirmed slots, and runs the frames.

import type { Client, JudgedSlot, Match, Phase, Reset } from "@muster/client";
import { Controls } from "./controls.js";
import { Crowd } from "./crowd.js";
import { clock, element, shortName, write } from "./dom.js";
import { DEED_MS, Painter } from "./draw.js";
import type { Vector, World } from "./generated/arena.js";
import { OwnHero } from "./own-hero.js";
import { type Deed, POWERS, Replica, weaponOf } from "./rules.js";

/** A hidden tab gets no frames, and the first one after it must not make a long step. */
const LONGEST_FRAME_MS = 200;
const controls = new Controls(element("field"));
const painter = new Painter(element("field"));

export const namesIn = (match: Match): string[] => match.seats.map((seat) => shortName(seat.displayName));

export class Game {
  /** The camera follows this seat, which is the own unless the player only watches. */
  seat: number;
  #replica: Replica;
  #phase: Phase = "loading";
  #slot = 0;
  #isInStep = true;
  #deeds: (Deed & { ageMs: number })[] = [];
  #frame = 0;
  #camera: Vector = { x: 0, y: 0 };
  readonly #own: OwnHero | undefined;
  readonly #crowd = new Crowd();

  constructor(
    private readonly client: Client,
    public match: Match,
    first: Reset,
  ) {
    const isPlayer = first.seat < match.seats.length;
    this.seat = isPlayer ? first.seat : 0;
    this.#own = isPlayer ? new OwnHero(client, first.seat, match.slotMs) : undefined;
    this.#replica = this.reset(first);
    controls.onAbility = (ability) => this.#phase === "playing" && this.#own?.use(this.world, ability);
    this.#requestFrame(performance.now());
  }

  get world(): World {
    return this.#replica.world;
  }

  reset({ snapshot }: Reset): Replica {
    this.#replica = new Replica(snapshot?.game ?? new Uint8Array(), this.match.seed);
    this.#observe(snapshot?.slot ?? 0, snapshot?.phase ?? "loading");
    return this.#replica;
  }

  confirm(slot: JudgedSlot): void {
    const deeds = this.#replica.follow(slot).map((deed) => ({ ...deed, ageMs: 0 }));
    if (!document.hidden) this.#deeds.push(...deeds);
    this.#isInStep = this.#replica.hash === slot.stateHash;
    this.#observe(slot.slot, slot.phase);
  }

  /** Starts the prediction afresh, without an input that did not count. */
  replay(): void {
    this.#own?.reconcile(this.world);
  }

  followNextHero(): void {
    this.seat = (this.seat + 1) % this.world.heroes.length;
  }

  stop(): void {
    cancelAnimationFrame(this.#frame);
    controls.onAbility = undefined;
  }

  #now(): number {
    return this.client.getClock().matchSlots ?? this.#slot;
  }

  #observe(slot: number, phase: Phase): void {
    [this.#slot, this.#phase] = [slot, phase];
    this.#own?.reconcile(this.world);
    this.#crowd.observe(this.world, slot, this.#now());
  }

  #requestFrame(before: number): void {
    this.#frame = requestAnimationFrame((now) => {
      this.#requestFrame(now);
      this.#play(Math.max(0, Math.min(LONGEST_FRAME_MS, now - before)));
    });
  }

  #play(elapsedMs: number): void {
    const { world, seat } = this;
    if (this.#phase === "playing") this.#own?.update(world, elapsedMs, controls.direction);
    for (const deed of this.#deeds) deed.ageMs += elapsedMs;
    this.#deeds = this.#deeds.filter(({ ageMs }) => ageMs < DEED_MS);
    const positions = this.#crowd.positions(this.#now(), elapsedMs / this.match.slotMs);
    const camera = this.#own?.shown ?? positions[seat] ?? this.#camera;
    this.#camera = camera;
    positions[seat] = world.heroes[seat]?.health ? camera : undefined;
    painter.draw({
      world,
      seat,
      positions,
      camera,
      names: namesIn(this.match),
      deeds: this.#deeds,
      stick: controls.stick,
    });
    this.#showScore();
    this.#showPanel();
  }

  #showScore(): void {
    const [{ world }, { slotMs, lengthSlots }] = [this, this.match];
    const hero = world.heroes[this.seat];
    if (!hero) return;
    for (const [side, team] of [
      ["ours", hero.team],
      ["theirs", hero.team === 0 ? 1 : 0],
    ] as const) {
      const base = world.bases[team];
      element(`${side}-base`).style.width = `${(100 * (base?.health ?? 0)) / (base?.fullHealth ?? 1)}%`;
      write(
        `${side}-kills`,
        world.heroes.reduce((sum, each) => sum + (each.team === team ? each.kills : 0), 0),
      );
    }
    write("time", clock((lengthSlots - world.elapsed) * slotMs));
    const isOpening = this.#own && world.elapsed * slotMs < 4000;
    write(
      "banner",
      hero.health === 0
        ? `Back in ${Math.ceil((hero.cooldown * slotMs) / 1000)}`
        : isOpening
          ? "Destroy the red base"
          : "",
    );
    write("swap-name", weaponOf(hero) === "bow" ? "Sword" : "Bow");
    for (const ability of ["bolt", "mend", "swap"] as const) {
      const left = ability === "swap" ? 0 : hero[`${ability}Cooldown`] / POWERS[ability].cooldown;
      element(ability).style.setProperty("--left", left.toFixed(2));
      element(ability).classList.toggle("ready", this.#own?.targetOf(world, ability) !== undefined);
    }
  }

  #showPanel(): void {
    if (!element<HTMLDetailsElement>("panel").open) return;
    const [{ server, transport, roundTripUs }, { x, y }] = [this.client.getConnection(), this.#camera];
    write("round-trip", roundTripUs === undefined ? "…" : `${Math.round(roundTripUs / 1000)} ms`);
    write("transport", transport === "quic" ? "WebTransport" : "WebSocket");
    write("mirror", `${server}, one of ${new Set(this.match.seats.map((each) => each.server)).size}`);
    write("corrections", this.#own?.corrections ?? 0);
    write("position", `${Math.round(x)}, ${Math.round(y)}`);
    write("state", this.#isInStep ? "same as the server's" : "differs");
  }
}
