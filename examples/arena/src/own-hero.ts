// The player's own hero. It is shown where the confirmed state and the unconfirmed inputs put it, so it answers at once.

import { type Client, decode, encode, type Init } from "@muster/client";
import { Command, type Hero, type Vector, type World } from "./generated/arena.js";
import { after, at, FULL_HEALTH, length, POWERS, SPEED, way, weaponOf } from "./rules.js";

export type Ability = "bolt" | "mend" | "swap";

/** A correction shrinks to a third in this many milliseconds. */
const PULL_MS = 90;
/** A target may move this far while an order is on its way. */
const MARGIN = 60;

export class OwnHero {
  /** This counts the times that the servers put the hero somewhere else than was shown. */
  corrections = 0;
  #unconfirmed: Command[] = [];
  #predicted: Vector = { x: 0, y: 0 };
  /** The hero has walked this since the last step was sent. */
  #walked: Vector = { x: 0, y: 0 };
  #error: Vector = { x: 0, y: 0 };
  #sinceStepMs = 0;
  #wasAlive = false;

  constructor(
    private readonly client: Client,
    private readonly seat: number,
    private readonly slotMs: number,
  ) {}

  get shown(): Vector {
    return after(after(this.#predicted, this.#walked), this.#error);
  }

  /** Replays the unconfirmed inputs on a new confirmed state. */
  reconcile(world: World): void {
    const hero = world.heroes[this.seat];
    if (!hero) return;
    this.#unconfirmed = this.client.listUnconfirmed().inputs.map(({ payload }) => decode(Command, payload));
    const steps = hero.health > 0 ? this.#unconfirmed.flatMap(({ step }) => step ?? []) : [];
    const predicted = steps.reduce(after, at(hero));
    const error = way(predicted, this.#predicted);
    // A death or a spawn is a jump by the rules, and no error.
    if (this.#wasAlive && hero.health > 0 && length(error) > 0) {
      this.corrections += 1;
      this.#error = after(this.#error, error);
      this.client.reportPredictionError({ distance: length(error) });
    }
    [this.#predicted, this.#wasAlive] = [predicted, hero.health > 0];
  }

  /** Lets a frame pass. `direction` is at most 1 long. */
  update(world: World, elapsedMs: number, direction: Vector): void {
    const [hero, fading] = [world.heroes[this.seat], Math.exp(-elapsedMs / PULL_MS)];
    this.#error = { x: this.#error.x * fading, y: this.#error.y * fading };
    if (!hero?.health) return;
    // A step's length is rounded up, so the full speed would slowly use up the stamina.
    const distance = ((SPEED - 1) * elapsedMs) / this.slotMs;
    this.#walked = after(this.#walked, { x: direction.x * distance, y: direction.y * distance });
    this.#sinceStepMs += elapsedMs;
    if (this.#sinceStepMs < this.slotMs) return;
    this.#sinceStepMs %= this.slotMs;
    const step = { x: Math.trunc(this.#walked.x), y: Math.trunc(this.#walked.y) };
    this.#walked = way(step, this.#walked);
    if (length(step) > 0 && this.#send({ step })) this.#predicted = after(this.#predicted, step);
    this.#strike(world, hero);
  }

  use(world: World, ability: Ability): void {
    const [hero, target] = [world.heroes[this.seat], this.targetOf(world, ability)];
    if (!hero || target === undefined) return;
    if (ability === "swap") this.#send({ draw: weaponOf(hero) === "bow" ? "sword" : "bow" });
    else this.#send({ cast: { skill: ability, target } });
  }

  /** Gives the seat on which an ability would work now, if any. */
  targetOf(world: World, ability: Ability): number | undefined {
    const hero = world.heroes[this.seat];
    const isUnderWay = this.#unconfirmed.some(({ cast, draw }) => (draw ? "swap" : cast?.skill) === ability);
    if (!hero?.health || isUnderWay) return undefined;
    if (ability === "swap") return this.seat;
    if (hero[`${ability}Cooldown`] > 0) return undefined;
    const suits = (other: Hero): boolean =>
      ability === "bolt" ? other.team !== hero.team : other.team === hero.team && other.health < FULL_HEALTH;
    return this.#weakest(world, POWERS[ability].range, suits);
  }

  /** The hero strikes by itself, which leaves the player free to move. */
  #strike(world: World, hero: Hero): void {
    const isBusy = this.#unconfirmed.some(({ step, cast }) => !step && !cast);
    if (hero.cooldown > 0 || isBusy) return;
    const { range } = POWERS[weaponOf(hero)];
    const attackHero = this.#weakest(world, range, (other) => other.team !== hero.team);
    const attackBase = world.bases.findIndex(
      (base, team) =>
        team !== hero.team && base.health > 0 && length(way(this.#predicted, at(base))) <= range,
    );
    if (attackHero !== undefined) this.#send({ attackHero });
    else if (attackBase >= 0) this.#send({ attackBase });
  }

  #weakest(world: World, range: number, suits: (hero: Hero) => boolean): number | undefined {
    const isNear = (seat: number, hero: Hero): boolean =>
      seat === this.seat || length(way(this.#predicted, at(hero))) <= range - MARGIN;
    const near = [...world.heroes.entries()].filter(
      ([seat, hero]) => hero.health > 0 && suits(hero) && isNear(seat, hero),
    );
    return near.sort(([, one], [, other]) => one.health - other.health)[0]?.[0];
  }

  /** In a long outage the hero stands still, since the servers would reject so many steps at once. */
  #send(command: Init<Command>): boolean {
    if (this.#unconfirmed.length >= 30) return false;
    const payload = encode(Command, command);
    this.client.sendInput({ payload });
    this.#unconfirmed.push(decode(Command, payload));
    return true;
  }
}
