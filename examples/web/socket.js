// Calls on a socket, as in proto/muster/v1/socket.proto.

import { decode, encode, text } from "./protobuf.js";

/** Carries calls on a pipe, which has `send(bytes)` and calls its own `onmessage` and `onclose`. */
export class Socket {
  #pipe;
  #calls = new Map();
  #lastNumber = 0;

  constructor(pipe) {
    this.#pipe = pipe;
    pipe.onclose = () => this.#end(0, new Error("the connection is lost"));
    pipe.onmessage = (bytes) => {
      const { 1: number = 0, 2: response, 3: end } = decode(bytes);
      const error = end && decode(end)[1];
      if (response) this.#calls.get(number)?.enqueue(response);
      else if (end) this.#end(number, error && new Error(text(decode(error)[2])));
    };
  }

  /** Starts a method of `muster.v1`. Gives a stream of its encoded responses, with `send` for more requests. */
  open(method, token, request) {
    const number = ++this.#lastNumber;
    const responses = new ReadableStream({ start: (queue) => void this.#calls.set(number, queue) });
    this.#pipe.send(encode({ 1: number, 2: { 1: `/muster.v1.${method}`, 2: token, 3: request } }));
    return Object.assign(responses, { send: (more) => this.#pipe.send(encode({ 1: number, 3: more })) });
  }

  async call(method, token, request) {
    return decode((await this.open(method, token, request).getReader().read()).value);
  }

  #end(number, error) {
    for (const [own, queue] of this.#calls) {
      if (number !== 0 && number !== own) continue;
      this.#calls.delete(own);
      if (error) queue.error(error);
      else queue.close();
    }
  }
}

/** Opens a WebSocket to a gateway, or to the game server of this name. */
export function openWebSocket(url, server) {
  const socket = new WebSocket(new URL(server ? `/socket/${server}` : "/socket", url.replace(/^http/, "ws")));
  const pipe = { send: (bytes) => socket.send(bytes) };
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => pipe.onmessage(new Uint8Array(data));
  socket.onclose = () => pipe.onclose?.();
  return new Promise((resolve, reject) => {
    socket.onopen = () => resolve(new Socket(pipe));
    socket.onerror = () => reject(new Error(`no WebSocket opens at ${url}`));
  });
}
