// Adds the panel's lag and loss to all that the client sends and receives.

import type { Passage } from "@muster/client";
import { element, write } from "./dom.js";

/** TCP notices a loss about this much later than one round trip. */
const RETRANSMISSION_MS = 50;

/** Each lane's last passage, which the next one must follow. */
const lanes = new WeakMap<object, Promise<void>>();
const setting = (id: string): number => element<HTMLInputElement>(id).valueAsNumber;

element("lag").oninput = () => write("lag-value", `${setting("lag")} ms`);
element("loss").oninput = () => write("loss-value", `${setting("loss")}%`);

/** A lost datagram is gone. On a stream it comes again, and holds up all behind it. */
export function intercept({ lane, pass }: Passage): void {
  const isLost = Math.random() * 100 < setting("loss");
  const delay = setting("lag") / 2 + (isLost ? setting("lag") + RETRANSMISSION_MS : 0);
  const earlier = lane && lanes.get(lane);
  if (isLost && !lane) return;
  const waited = delay > 0 && new Promise((resolve) => setTimeout(resolve, delay));
  const passed = Promise.all([earlier, waited]).then(pass).catch(reportError);
  if (lane) lanes.set(lane, passed);
}
