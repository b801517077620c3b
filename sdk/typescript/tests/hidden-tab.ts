// A page whose timers never fire, which is worse than any hidden tab's, keeps its session for three times the resume window.

import { Client } from "@muster/client";

export async function play(gateway: string): Promise<number> {
  const timer = setTimeout;
  Object.assign(globalThis, { setTimeout: () => 0, setInterval: () => 0, requestAnimationFrame: () => 0 });
  const client = await Client.open({ gateways: [gateway] });
  const troubles: unknown[] = [];
  client.on("reconnecting", ({ cause }) => troubles.push(cause));
  client.on("sessionEnded", ({ error }) => troubles.push(error));
  await client.login({ guest: { deviceSecret: crypto.randomUUID() } });
  await client.connect();
  await new Promise((resolve) => timer(resolve, 6000));
  await client.createParty();
  console.log(JSON.stringify(troubles));
  return troubles.length;
}
