// Plays a `passthrough` match of two teams: one input for each slot, and then a report.

import { decode } from "./protobuf.js";

const PLAYING = 2;

/** Gives how many inputs were sent, and how many of them came back in order in a confirmed slot. */
export async function play(socket, token, match) {
  const { 1: id, 9: length } = decode(match);
  const stream = socket.open("PlayService/Play", token, { 1: { 1: id } });
  let ownSeat, played = 0, sent = 0, confirmed = 0;
  for await (const response of stream) {
    const { 1: welcome, 2: frame, 4: ping } = decode(response);
    if (ping) stream.send({ 6: { 1: { fixed64: decode(ping)[1] } } });
    if (welcome) {
      ownSeat = decode(welcome)[1] ?? 0;
      stream.send({ 2: {} });
    }
    for (const slot of frame ? decode(frame, 1)[1] : []) {
      const { 2: phase, 3: events } = decode(slot, 3);
      for (const { 1: seat = 0, 4: input } of events.map((event) => decode(event))) {
        if (input && seat === ownSeat && decode(input)[1] === confirmed + 1) confirmed++;
      }
      if (phase !== PLAYING) continue;
      // Now and then an input is too large for a datagram.
      if (++played < length) stream.send({ 3: { 1: ++sent, 2: new Uint8Array(sent % 20 ? 32 : 1024) } });
      else if (played === length) stream.send({ 4: { 1: [1, 2] } });
    }
  }
  return { sent, confirmed };
}
