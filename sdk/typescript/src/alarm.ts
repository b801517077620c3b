// A browser lets a hidden tab's timers fire as seldom as once a minute, which would lose the session.
// It does not hold back those of a worker.

const WORKER =
  "let timer; onmessage = ({ data }) => { clearTimeout(timer); timer = setTimeout(postMessage, data, 0); };";
/** `setTimeout` takes a longer time for none. */
const LONGEST_MS = 2 ** 31 - 1;

/** One timer, which may also ring early. */
export class Alarm {
  #timer: ReturnType<typeof setTimeout> | undefined;
  #due = Number.POSITIVE_INFINITY;
  readonly #worker: Worker | undefined;

  constructor(private readonly onRing: () => void) {
    if (typeof document === "undefined") return;
    const url = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));
    this.#worker = new Worker(url);
    this.#worker.onmessage = () => this.#ring();
    URL.revokeObjectURL(url);
  }

  /** Makes it ring within this many milliseconds. */
  ringWithin(wait: number): void {
    const ms = Math.min(Math.ceil(wait), LONGEST_MS);
    if (performance.now() + ms >= this.#due) return;
    this.#due = performance.now() + ms;
    clearTimeout(this.#timer);
    // A page's security policy may forbid the worker, so both are set.
    this.#timer = setTimeout(() => this.#ring(), ms);
    this.#worker?.postMessage(ms);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#worker?.terminate();
  }

  #ring(): void {
    this.#due = Number.POSITIVE_INFINITY;
    this.onRing();
  }
}
