// The client core, which is WebAssembly without imports. It is inlined, so a bundler needs no set-up.

import { decode, encode, type Init } from "./codec.js";
import { Step, StepResult } from "./generated/messages.js";
import { GZIPPED_BASE64 } from "./generated/wasm.js";

interface Exports {
  memory: WebAssembly.Memory;
  muster_buffer(length: number): number;
  muster_step(): number;
  muster_result(): number;
}

export type Core = (step: Init<Step>) => StepResult;

let compiled: Promise<WebAssembly.Module> | undefined;

async function compile(): Promise<WebAssembly.Module> {
  const gzipped = new Blob([Uint8Array.from(atob(GZIPPED_BASE64), (letter) => letter.charCodeAt(0))]);
  const unpacked = new Response(gzipped.stream().pipeThrough(new DecompressionStream("gzip")));
  return WebAssembly.compile(await unpacked.arrayBuffer());
}

/** Each core has a memory of its own. */
export async function newCore(): Promise<Core> {
  compiled ??= compile();
  const core = (await WebAssembly.instantiate(await compiled)).exports as unknown as Exports;
  return (step) => {
    const bytes = encode(Step, { ...step, nowUs: Math.round(performance.now() * 1000) });
    // The memory may grow in either call, which detaches its old buffer.
    const place = core.muster_buffer(bytes.length);
    new Uint8Array(core.memory.buffer).set(bytes, place);
    const length = core.muster_step();
    return decode(StepResult, new Uint8Array(core.memory.buffer, core.muster_result(), length));
  };
}
