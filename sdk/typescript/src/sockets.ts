// WebSocket and WebTransport, which only carry the core's bytes.

import type { QuicEndpoint } from "./generated/messages.js";

/** A socket counts as lost once this many bytes wait to be sent. */
const BACKLOG_BYTES = 1 << 20;
const LARGEST_PACKET = 64 << 20;

/** One message or packet on its way, in either direction. */
export interface Passage {
  /** Passages with the same `lane` must be passed in order. One without a lane is a datagram. */
  lane: object | undefined;
  pass(): void;
}

export interface Socket {
  send(bytes: Uint8Array, isDatagram: boolean): void;
  close(): void;
}

export interface Listener {
  receive(bytes: Uint8Array, isDatagram: boolean): void;
  lose(cause: unknown): void;
}

export function openWebSocket(url: string, listener: Listener): Socket {
  const socket = new WebSocket(url);
  // The core gives up a call that is not answered, which bounds these.
  const early: Uint8Array[] = [];
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    for (const bytes of early.splice(0)) socket.send(bytes);
  };
  socket.onmessage = ({ data }) => listener.receive(new Uint8Array(data), false);
  socket.onerror = () => listener.lose(`${url} is down, or does not allow this page's origin`);
  socket.onclose = () => listener.lose("the connection is lost");
  return {
    send(bytes) {
      if (socket.readyState === WebSocket.CONNECTING) early.push(bytes);
      else if (socket.bufferedAmount > BACKLOG_BYTES) listener.lose("the connection takes nothing");
      else if (socket.readyState === WebSocket.OPEN) socket.send(bytes);
    },
    close: () => socket.close(),
  };
}

export function openWebTransport({ url, certificateHashes }: QuicEndpoint, listener: Listener): Socket {
  const serverCertificateHashes = certificateHashes.map((hash) => ({
    algorithm: "sha-256",
    value: hash.slice(),
  }));
  const transport = new WebTransport(url, certificateHashes.length > 0 ? { serverCertificateHashes } : {});
  const outgoing = new TransformStream<Uint8Array>();
  const stream = outgoing.writable.getWriter();
  let datagrams: WritableStreamDefaultWriter<Uint8Array> | undefined;
  const run = async (): Promise<unknown> => {
    await transport.ready;
    const { readable, writable } = await transport.createBidirectionalStream();
    datagrams = transport.datagrams.writable.getWriter();
    return Promise.race([
      outgoing.readable.pipeTo(writable),
      readable.pipeTo(
        new WritableStream({ write: packetReader((packet) => listener.receive(packet, false)) }),
      ),
      transport.datagrams.readable.pipeTo(
        new WritableStream({ write: (packet) => listener.receive(packet, true) }),
      ),
    ]);
  };
  Promise.race([run(), transport.closed]).then(
    () => listener.lose("the connection is closed"),
    listener.lose,
  );
  return {
    // A failure to write shows as the loss of the connection. The core bounds what is unacknowledged.
    send(bytes, isDatagram) {
      (isDatagram ? datagrams?.write(bytes) : stream.write(withLength(bytes)))?.catch(() => {});
    },
    close: () => transport.close(),
  };
}

function withLength(packet: Uint8Array): Uint8Array {
  const framed = new Uint8Array(4 + packet.length);
  new DataView(framed.buffer).setUint32(0, packet.length);
  framed.set(packet, 4);
  return framed;
}

/** Gives a function that takes a stream's chunks, in which each packet follows its length. */
function packetReader(onPacket: (packet: Uint8Array) => void): (chunk: Uint8Array) => void {
  let [part, filled, isLength] = [new Uint8Array(4), 0, true];
  return (chunk) => {
    for (let rest = chunk; rest.length > 0 || filled === part.length; ) {
      const taken = rest.subarray(0, part.length - filled);
      part.set(taken, filled);
      [filled, rest] = [filled + taken.length, rest.subarray(taken.length)];
      if (filled < part.length) return;
      if (!isLength) onPacket(part);
      const next = isLength ? new DataView(part.buffer).getUint32(0) : 4;
      if (next > LARGEST_PACKET) throw new RangeError("a packet is too large");
      [part, filled, isLength] = [new Uint8Array(next), 0, !isLength];
    }
  };
}
