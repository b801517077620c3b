// The other heroes. They are shown a little in the past, between two confirmed slots, so they move smoothly.

import type { Vector, World } from "./generated/arena.js";
import { at } from "./rules.js";

const SLOTS_KEPT = 64;
/** One late slot raises the delay at once, and it then falls by this share of a slot for each slot. */
const RELAXATION = 0.01;

export class Crowd {
  /** The positions after each recent slot, by seat. A dead hero has none. */
  readonly #history: { slot: number; positions: (Vector | undefined)[] }[] = [];
  #wantedDelay = 1;
  #delay = 1;

  /** Takes the state after `slot`, which has come when the match's clock reads `now`. */
  observe(world: World, slot: number, now: number): void {
    if (slot <= (this.#history.at(-1)?.slot ?? 0)) this.#history.length = 0;
    const gap = slot - (this.#history.at(-1)?.slot ?? slot - 1);
    this.#wantedDelay = Math.min(
      SLOTS_KEPT / 4,
      Math.max(this.#wantedDelay - RELAXATION * (1 + this.#wantedDelay), now - slot + gap),
    );
    this.#history.push({
      slot,
      positions: world.heroes.map((hero) => (hero.health > 0 ? at(hero) : undefined)),
    });
    if (this.#history.length > SLOTS_KEPT) this.#history.shift();
  }

  /** Gives each seat's position for a frame. */
  positions(now: number, elapsedSlots: number): (Vector | undefined)[] {
    // A change of the delay shows as a slightly slower or quicker pace, and not as a jump.
    const limit = elapsedSlots / 4;
    this.#delay += Math.max(-limit, Math.min(limit, this.#wantedDelay - this.#delay));
    const time = now - this.#delay;
    const next = this.#history.find(({ slot }) => slot >= time) ?? this.#history.at(-1);
    const last = this.#history.findLast(({ slot }) => slot < time) ?? next;
    if (!next || !last) return [];
    const share = next === last ? 0 : (time - last.slot) / (next.slot - last.slot);
    return next.positions.map((to, seat) => {
      const from = last.positions[seat];
      return from && to ? { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) } : to;
    });
  }
}
