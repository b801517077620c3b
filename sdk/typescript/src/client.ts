// Drives the core: gives it the game's calls, the sockets' bytes and the time, and hands out its events.

import { Alarm } from "./alarm.js";
import { decode, encode, type Init, type MessageType } from "./codec.js";
import { type Core, newCore } from "./core.js";
import { Calls } from "./generated/calls.js";
import {
  type Answer,
  type CallError,
  type ClientEvent,
  Config,
  type Events,
  type Reason,
  type SocketAction,
  type Step,
  type StepResult,
} from "./generated/messages.js";
import { type Listener, openWebSocket, openWebTransport, type Passage, type Socket } from "./sockets.js";

export type Options = Init<Config> & {
  /** Sees each message or packet, and passes it on at once, later or never, to try a bad network. */
  intercept?: (passage: Passage) => void;
};

/** A refusal by the cluster, or a failure to reach it. */
export class MusterError extends Error {
  override readonly name = "MusterError";
  readonly reason: Reason;
  /** Set if the server knows how long to wait before trying again. */
  readonly retryAfterMs: number | undefined;

  constructor({ reason, message, retryAfterMs }: CallError) {
    super(message);
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

const CLOSED: CallError = { reason: "invalidRequest", message: "the client is closed" };

/** One player. Heartbeats, resuming and the choice of transport go on by themselves. */
export class Client extends Calls {
  #core: Core | undefined;
  #isDrainDue = false;
  readonly #alarm = new Alarm(() => this.#drain());
  readonly #sockets = new Map<number, { socket: Socket; lane: object }>();
  readonly #calls = new Map<number, (answer: Pick<Answer, "response" | "error">) => void>();
  readonly #waiters = new Set<() => void>();
  readonly #handlers = new Map<string, Set<(event: never) => void>>();

  /** Nothing is sent until the first call. */
  static async open({ intercept = ({ pass }) => pass(), ...config }: Options): Promise<Client> {
    if (typeof WebSocket === "undefined") throw new Error("Node 20 needs --experimental-websocket");
    request(Config, config);
    const [seed] = crypto.getRandomValues(new BigUint64Array(1));
    const core = await newCore();
    succeeded(core({ open: { config, seed, hasWebtransport: typeof WebTransport !== "undefined" } }));
    return new Client(core, intercept);
  }

  private constructor(
    core: Core,
    private readonly intercept: (passage: Passage) => void,
  ) {
    super();
    this.#core = core;
  }

  /** Calls `handler` for each event of this kind. Gives a function that stops that. */
  on<Kind extends keyof Events>(kind: Kind, handler: (event: Events[Kind]) => void): () => void {
    const handlers = this.#handlers.get(kind) ?? new Set();
    this.#handlers.set(kind, handlers.add(handler));
    return () => handlers.delete(handler);
  }

  /** Waits for the next event of this kind, and fails if the client is closed first. */
  next<Kind extends keyof Events>(kind: Kind): Promise<Events[Kind]> {
    const next = new Promise<Events[Kind]>((resolve, reject) => {
      const fail = (): void => reject(new MusterError(CLOSED));
      const stop = this.on(kind, (event) => {
        stop();
        this.#waiters.delete(fail);
        resolve(event);
      });
      if (this.#core) this.#waiters.add(fail);
      else fail();
    });
    // A game may well close the client while it has no more use for the event.
    next.catch(() => {});
    return next;
  }

  /** Drops the connections. Calls under way fail. Call `leave` first to free the seat. */
  close(): void {
    this.#core = undefined;
    this.#alarm.stop();
    for (const number of this.#sockets.keys()) this.#perform({ socket: number });
    for (const finish of this.#calls.values()) finish({ response: new Uint8Array(), error: CLOSED });
    this.#calls.clear();
    for (const fail of this.#waiters) fail();
  }

  protected start<Q, R>(method: string, of: MessageType<Q>, fields: Init<Q>, to: MessageType<R>): Promise<R> {
    return new Promise((resolve, reject) => {
      const { call } = succeeded(this.#step({ startCall: { method, request: request(of, fields) } }));
      this.#calls.set(call, ({ response, error }) =>
        error ? reject(new MusterError(error)) : resolve(decode(to, response)),
      );
      this.#drainSoon();
    });
  }

  protected local<Q, R>(method: string, of: MessageType<Q>, fields: Init<Q>, to: MessageType<R>): R {
    const { response } = succeeded(this.#step({ localCall: { method, request: request(of, fields) } }));
    this.#drainSoon();
    return decode(to, response);
  }

  #step(step: Init<Step>): StepResult | undefined {
    const result = this.#core?.(step);
    if (result?.waitUs !== undefined) this.#alarm.ringWithin(result.waitUs / 1000);
    for (const action of result?.actions ?? []) this.#perform(action);
    return result;
  }

  /** No handler runs inside one of the game's own calls. */
  #drainSoon(): void {
    if (this.#isDrainDue) return;
    this.#isDrainDue = true;
    queueMicrotask(() => this.#drain());
  }

  #drain(): void {
    this.#isDrainDue = true;
    try {
      for (let event = this.#step({})?.event; event; event = this.#step({})?.event) this.#emit(event);
      this.#isDrainDue = false;
    } catch (error) {
      // A handler has thrown, and the other events must still come.
      this.#isDrainDue = false;
      this.#alarm.ringWithin(0);
      throw error;
    }
  }

  #emit({ answer, ...others }: ClientEvent): void {
    if (answer) {
      this.#calls.get(answer.call)?.(answer);
      this.#calls.delete(answer.call);
    }
    for (const [kind, event] of Object.entries(others)) {
      for (const handler of [...(this.#handlers.get(kind) ?? [])]) handler(event as never);
    }
  }

  #perform({ socket: number, openWebsocket, openWebtransport, send, sendDatagram }: SocketAction): void {
    const [open, bytes] = [this.#sockets.get(number), send ?? sendDatagram];
    if (openWebsocket) {
      this.#open(number, (listener) => openWebSocket(openWebsocket, listener));
    } else if (openWebtransport) {
      this.#open(number, (listener) => openWebTransport(openWebtransport, listener));
    } else if (open && bytes) {
      this.intercept({ lane: send && open.lane, pass: () => open.socket.send(bytes, !send) });
    } else {
      this.#sockets.delete(number);
      open?.socket.close();
    }
  }

  #open(socket: number, open: (listener: Listener) => Socket): void {
    const lane = {};
    const take = (step: Init<Step>): void => {
      this.#step(step);
      this.#drainSoon();
    };
    const listener: Listener = {
      receive: (data, isDatagram) =>
        this.intercept({
          lane: isDatagram ? undefined : lane,
          pass: () => take({ received: { socket, data } }),
        }),
      lose: (cause) =>
        this.intercept({
          lane,
          pass: () => queueMicrotask(() => take({ closed: { socket, cause: String(cause) } })),
        }),
    };
    try {
      this.#sockets.set(socket, { socket: open(listener), lane: {} });
    } catch (error) {
      listener.lose(error);
    }
  }
}

function request<T>(type: MessageType<T>, fields: Init<T>): Uint8Array {
  try {
    return encode(type, fields);
  } catch (error) {
    throw new MusterError({ reason: "invalidRequest", message: (error as Error).message });
  }
}

function succeeded(result: StepResult | undefined): Answer {
  if (!result?.answer || result.answer.error) throw new MusterError(result?.answer?.error ?? CLOSED);
  return result.answer;
}
