// Keys, the mouse and touch, as a direction to walk in and abilities to use.

import { element } from "./dom.js";
import type { Vector } from "./generated/arena.js";
import type { Ability } from "./own-hero.js";

/** These name places on the keyboard, whatever its layout. */
const DIRECTIONS = {
  up: ["KeyW", "ArrowUp"],
  left: ["KeyA", "ArrowLeft"],
  down: ["KeyS", "ArrowDown"],
  right: ["KeyD", "ArrowRight"],
};
const ABILITIES: Record<string, Ability> = { KeyQ: "bolt", KeyE: "mend", Space: "swap" };
/** A pointer this many pixels from its origin means the full speed. */
export const STICK_RADIUS = 48;

export class Controls {
  onAbility: ((ability: Ability) => void) | undefined;
  /** A finger steers from where it first touched. The mouse steers from the hero, in the screen's middle. */
  stick: { id: number; isTouch: boolean; from: Vector; to: Vector } | undefined;
  readonly #held = new Set<string>();

  constructor(field: HTMLElement) {
    addEventListener("keydown", (event) => {
      const ability = ABILITIES[event.code];
      if (!this.onAbility || event.ctrlKey || event.metaKey) return;
      if (ability || event.code.startsWith("Arrow")) event.preventDefault();
      if (ability && !event.repeat) this.onAbility(ability);
      this.#held.add(event.code);
    });
    addEventListener("keyup", ({ code }) => this.#held.delete(code));
    addEventListener("blur", () => this.#held.clear());
    field.onpointerdown = ({ pointerId, pointerType, x, y }) => {
      const isTouch = pointerType !== "mouse";
      this.stick ??= {
        id: pointerId,
        isTouch,
        from: isTouch ? { x, y } : { x: innerWidth / 2, y: innerHeight / 2 },
        to: { x, y },
      };
      field.setPointerCapture(pointerId);
    };
    field.onpointermove = ({ pointerId, x, y }) => {
      if (this.stick?.id === pointerId) this.stick.to = { x, y };
    };
    field.onlostpointercapture = ({ pointerId }) => {
      if (this.stick?.id === pointerId) this.stick = undefined;
    };
    field.oncontextmenu = (event) => event.preventDefault();
    for (const ability of Object.values(ABILITIES))
      element(ability).onpointerdown = () => this.onAbility?.(ability);
  }

  /** It is at most 1 long. */
  get direction(): Vector {
    const held = (name: keyof typeof DIRECTIONS): number =>
      Number(DIRECTIONS[name].some((code) => this.#held.has(code)));
    const { from, to } = this.stick ?? {};
    const x = from && to ? (to.x - from.x) / STICK_RADIUS : held("right") - held("left");
    const y = from && to ? (to.y - from.y) / STICK_RADIUS : held("down") - held("up");
    const size = Math.max(1, Math.hypot(x, y));
    return { x: x / size, y: y / size };
  }
}
