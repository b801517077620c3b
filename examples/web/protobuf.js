// As much of protobuf as this page needs. A real game generates its messages from the .proto files.
// A message is an object whose keys are field numbers.

const VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5;

function varint(number) {
  return number < 128 ? [number] : [(number % 128) + 128, ...varint(Math.floor(number / 128))];
}

/** Takes whole numbers, strings, bytes, messages, `{ fixed64 }` with eight bytes, and arrays of those. */
export function encode(message) {
  const one = (field, value) => {
    if (typeof value === "number") return [...varint(field * 8 + VARINT), ...varint(value)];
    if (value.fixed64) return [...varint(field * 8 + FIXED_64), ...value.fixed64];
    if (typeof value === "string") value = new TextEncoder().encode(value);
    const bytes = value instanceof Uint8Array ? value : encode(value);
    return [...varint(field * 8 + BYTES), ...varint(bytes.length), ...bytes];
  };
  const fields = Object.entries(message);
  return Uint8Array.from(fields.flatMap(([field, all]) => [all].flat().flatMap((value) => one(field, value))));
}

/** Gives numbers for varints, and bytes for the rest. The `repeated` fields are arrays. */
export function decode(bytes, ...repeated) {
  let at = 0;
  const take = (count) => bytes.subarray(at, (at += count));
  const number = () => (bytes[at] >= 128 ? bytes[at++] - 128 + 128 * number() : bytes[at++]);
  const read = {
    [VARINT]: number,
    [FIXED_64]: () => take(8),
    [BYTES]: () => take(number()),
    [FIXED_32]: () => take(4),
  };
  const message = Object.fromEntries(repeated.map((field) => [field, []]));
  while (at < bytes.length) {
    const tag = number();
    const value = read[tag & 7]();
    if (repeated.includes(tag >> 3)) message[tag >> 3].push(value);
    else message[tag >> 3] = value;
  }
  return message;
}

export const text = (bytes) => new TextDecoder().decode(bytes);
