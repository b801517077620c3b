// What a game may do wrong gives an error. The one argument is a closed port's URL.

import { Client, decode, encode, MusterError, Properties, type Reason } from "@muster/client";

async function refused(action: () => unknown, reason: Reason, words: string) {
  try {
    await action();
  } catch (error) {
    if (error instanceof MusterError && error.reason === reason && error.message.includes(words)) return;
    throw error;
  }
  throw new Error(`no error says "${words}"`);
}

export async function play(gateway: string) {
  await refused(() => Client.open({ gateways: ["localhost:7400"] }), "invalidRequest", "not a URL");
  await refused(() => Client.open({ gateways: [gateway], transport: "grpc" }), "invalidRequest", "no gRPC");
  const client = await Client.open({ gateways: [gateway] });
  await refused(
    () => client.findMatch({ modes: "duel" as never }),
    "invalidRequest",
    "modes: expected an array",
  );
  await refused(
    () => client.findMatch({ mode: "duel" } as never),
    "invalidRequest",
    "mode: there is no such field",
  );
  await refused(() => client.findMatch({ maxWindow: -1 }), "invalidRequest", "maxWindow");
  await refused(() => client.sendInput(), "notFound", "no match");
  await refused(() => client.createParty(), "sessionUnknown", "connect first");
  await refused(() => client.getProfile(), "unavailable", "cannot be reached");
  const unanswered = client.getProfile();
  const found = client.next("matchFound");
  client.close();
  await refused(() => unanswered, "invalidRequest", "closed");
  await refused(() => found, "invalidRequest", "closed");
  await refused(() => client.getToken(), "invalidRequest", "closed");

  const text = '{"__proto__":"\ufeffa name","":""}';
  const { client: copy } = decode(Properties, encode(Properties, { client: JSON.parse(text) }));
  return Number(JSON.stringify(copy) !== text);
}
