// Protocol Buffers' encoding, driven by the generated tables. A game can use it for its own payloads.

type Scalar = "bool" | "int32" | "uint32" | "sint32" | "int64" | "uint64" | "fixed64" | "float" | "double";
type Kind = Scalar | "string" | "bytes" | EnumType | MessageType<unknown>;
type Field = [number: number, name: string, shape: "one" | "optional" | "list" | "map", kind: Kind];
type Raw = bigint | Uint8Array;

export interface EnumType {
  names: Record<number, string>;
}

export interface MessageType<T> {
  /** It is a function, so that a type may name one that is declared later. */
  fields(): Field[];
  /** This only carries the type, and is never set. */
  value?: T;
}

/** A message in which any field may be left out. */
export type Init<T> = T extends Uint8Array | string | number | bigint | boolean | undefined
  ? T
  : T extends (infer Item)[]
    ? readonly Init<Item>[]
    : { [Name in keyof T]?: Init<T[Name]> | undefined };

const [VARINT, EIGHT_BYTES, DELIMITED, FOUR_BYTES] = [0, 1, 2, 5];
const NO_BYTES = new Uint8Array();

/** Writes fields in the order of their numbers, and leaves out zeros, as other encoders do. */
export function encode<T>(type: MessageType<T>, message: Init<T>): Uint8Array {
  if (typeof message !== "object" || message === null) throw new TypeError("expected an object");
  const [out, fields]: [number[], Field[]] = [[], type.fields()];
  const unknown = Object.keys(message).find((key) => !fields.some(([, name]) => name === key));
  if (unknown) throw new TypeError(`${unknown}: there is no such field`);
  for (const [number, name, shape, kind] of fields) {
    const value = (message as Record<string, unknown>)[name];
    if (value === undefined || value === null) continue;
    try {
      if (shape === "list" && !Array.isArray(value)) throw new TypeError("expected an array");
      const items = shape === "map" ? Object.entries(value).map(([key, value]) => ({ key, value })) : value;
      for (const item of shape === "list" || shape === "map" ? (items as unknown[]) : [value]) {
        const raw = toRaw(shape === "map" ? entryOf(kind) : kind, item);
        if (shape !== "one" || !isZero(kind, raw)) write(out, number, wireType(kind, shape), raw);
      }
    } catch (error) {
      throw new TypeError(`${name}: ${(error as Error).message}`);
    }
  }
  return Uint8Array.from(out);
}

export function decode<T>(type: MessageType<T>, bytes: Uint8Array): T {
  const [message, fields]: [Record<string, unknown>, Field[]] = [{}, type.fields()];
  for (const [, name, shape, kind] of fields) {
    // A map's keys come from other players, and `__proto__` must be one like any other.
    if (shape === "map") message[name] = Object.create(null);
    else if (shape !== "optional") message[name] = shape === "list" ? [] : fromRaw(kind, zero(kind));
  }
  for (const reader = new Reader(bytes); !reader.isDone; ) {
    const [number, raw] = reader.field();
    const [, name, shape, kind] = fields.find(([own]) => own === number) ?? [];
    if (!name || !kind) continue;
    if (shape === "map") {
      const { key, value } = fromRaw(entryOf(kind), raw) as { key: string; value: unknown };
      (message[name] as Record<string, unknown>)[key] = value;
    } else if (shape === "list") {
      const isPacked = wireType(kind) === VARINT && typeof raw !== "bigint";
      for (const item of isPacked ? new Reader(raw).varints() : [raw])
        (message[name] as unknown[]).push(fromRaw(kind, item));
    } else {
      message[name] = fromRaw(kind, raw);
    }
  }
  return message as T;
}

function entryOf(kind: Kind): MessageType<unknown> {
  return {
    fields: () => [
      [1, "key", "one", "string"],
      [2, "value", "one", kind],
    ],
  };
}

function wireType(kind: Kind, shape?: Field[2]): number {
  if (shape === "map" || kind === "string" || kind === "bytes") return DELIMITED;
  if (typeof kind === "object") return "fields" in kind ? DELIMITED : VARINT;
  return kind === "float" ? FOUR_BYTES : kind === "double" || kind === "fixed64" ? EIGHT_BYTES : VARINT;
}

function zero(kind: Kind): Raw {
  const type = wireType(kind);
  return type === VARINT ? 0n : type === DELIMITED ? NO_BYTES : new Uint8Array(8);
}

function isZero(kind: Kind, raw: Raw): boolean {
  if (typeof raw === "bigint") return raw === 0n;
  return wireType(kind) === DELIMITED ? raw.length === 0 : raw.every((byte) => byte === 0);
}

function toRaw(kind: Kind, value: unknown): Raw {
  const expect = (holds: boolean, what: string): void => {
    if (!holds) throw new TypeError(`expected ${what}`);
  };
  if (typeof kind === "object" && "fields" in kind) return encode(kind, value as object);
  if (typeof kind === "object") {
    const number = Object.entries(kind.names).find(([, name]) => name === value)?.[0];
    expect(number !== undefined, `one of ${Object.values(kind.names).join(", ")}`);
    return BigInt(number ?? 0);
  }
  switch (kind) {
    case "string":
      expect(typeof value === "string", "a string");
      return new TextEncoder().encode(value as string);
    case "bytes":
      expect(value instanceof Uint8Array, "a Uint8Array");
      return value as Uint8Array;
    case "bool":
      return value ? 1n : 0n;
    case "fixed64":
      return new Uint8Array(BigUint64Array.of(value as bigint).buffer);
    case "float":
    case "double":
      expect(typeof value === "number", "a number");
      return new Uint8Array((kind === "float" ? Float32Array : Float64Array).from([value as number]).buffer);
    default: {
      const [bits, integer] = [
        kind.endsWith("32") ? 32 : 64,
        Number.isInteger(value) ? BigInt(value as number) : 2n ** 64n,
      ];
      expect(integer === (kind.startsWith("u") ? BigInt.asUintN : BigInt.asIntN)(bits, integer), `a ${kind}`);
      return BigInt.asUintN(64, kind === "sint32" ? (integer << 1n) ^ (integer >> 31n) : integer);
    }
  }
}

function fromRaw(kind: Kind, raw: Raw): unknown {
  if (typeof raw === "bigint") {
    if (typeof kind === "object") return (kind as EnumType).names[Number(raw)] ?? "unspecified";
    if (kind === "bool") return raw !== 0n;
    return Number(
      kind === "sint32" ? (raw >> 1n) ^ -(raw & 1n) : kind.startsWith("u") ? raw : BigInt.asIntN(64, raw),
    );
  }
  if (typeof kind === "object") return decode(kind as MessageType<unknown>, raw);
  if (kind === "string") return new TextDecoder("utf-8", { ignoreBOM: true }).decode(raw);
  if (kind === "bytes") return raw.slice();
  const view = new DataView(raw.buffer, raw.byteOffset, raw.length);
  return kind === "float"
    ? view.getFloat32(0, true)
    : kind === "double"
      ? view.getFloat64(0, true)
      : view.getBigUint64(0, true);
}

function write(out: number[], number: number, type: number, raw: Raw): void {
  const varint = (value: bigint): void => {
    for (; value >= 128n; value >>= 7n) out.push(Number(value & 127n) | 128);
    out.push(Number(value));
  };
  varint(BigInt(number * 8 + type));
  if (typeof raw === "bigint") varint(raw);
  else if (type === DELIMITED) varint(BigInt(raw.length));
  for (const byte of typeof raw === "bigint" ? [] : raw) out.push(byte);
}

class Reader {
  #place = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get isDone(): boolean {
    return this.#place >= this.bytes.length;
  }

  field(): [number, Raw] {
    const tag = Number(this.#varint());
    if (tag % 8 === VARINT) return [tag >>> 3, this.#varint()];
    const length = tag % 8 === DELIMITED ? Number(this.#varint()) : tag % 8 === FOUR_BYTES ? 4 : 8;
    if (this.#place + length > this.bytes.length) throw new RangeError("a message is cut short");
    this.#place += length;
    return [tag >>> 3, this.bytes.subarray(this.#place - length, this.#place)];
  }

  *varints(): Generator<bigint> {
    while (!this.isDone) yield this.#varint();
  }

  #varint(): bigint {
    for (let value = 0n, shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.#place++];
      if (byte === undefined) throw new RangeError("a message is cut short");
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
  }
}
