// A whole player of a tiny `passthrough` game, in which everyone takes 60 steps. It runs in node and in browsers.

import { Client, type JudgedSlot, MusterError, type Reset } from "@muster/client";

const GOAL = 60;
const MOST_UNCONFIRMED = 8;
const STEP = Uint8Array.of(0x00, 0xff);
const say = (...words: unknown[]): void => console.log(words.join(" "));

class Game {
  readonly #seat: number;
  readonly #steps: number[];
  #isUnderWay = false;
  #hasReported = false;

  constructor(
    private readonly client: Client,
    { seat, snapshot }: Reset,
  ) {
    this.#seat = seat;
    this.#steps = snapshot?.seatTeams.map(() => 0) ?? [];
    for (const slot of snapshot?.history?.slots ?? []) this.apply(slot);
  }

  apply(slot: JudgedSlot): void {
    for (const { seat, input } of slot.events) {
      if (input?.payload.join() === STEP.join()) this.#steps[seat] = (this.#steps[seat] ?? 0) + 1;
    }
  }

  act(slot: JudgedSlot): void {
    const [client, own] = [this.client, this.#steps[this.#seat] ?? 0];
    if (client.listUnconfirmed().inputs.length < Math.min(MOST_UNCONFIRMED, GOAL - own))
      client.sendInput({ payload: STEP });
    if (own >= 10 && !this.#isUnderWay) say("playing", client.getConnection().server);
    this.#isUnderWay ||= own >= 10;
    if (Math.min(...this.#steps) < GOAL || this.#hasReported) return;
    this.#hasReported = true;
    client.reportResult({ ranks: [1, 2] });
    say("steps", ...this.#steps);
    say(
      "transport",
      client.getConnection().transport,
      "ahead",
      Math.round((client.getClock().matchSlots ?? 0) - slot.slot),
    );
  }
}

async function findMatch(client: Client, mode: string, party: string): Promise<void> {
  const admitted = client.next("admitted");
  say("player", (await client.login({ guest: { deviceSecret: crypto.randomUUID() } })).playerId);
  await client.connect();
  await admitted;
  if (party === "lead") {
    const isFull = new Promise((resolve) =>
      client.on("party", ({ members }) => members.length === 2 && resolve(true)),
    );
    await client.createParty();
    say("code", (await client.shareCode()).code);
    await isFull;
  }
  if (party.startsWith("room=")) {
    await client.joinRoom({ code: party.slice("room=".length) });
    await client.setReady({ ready: true });
  } else if (party && party !== "lead") await client.joinParty({ code: party });
  else await client.findMatch({ modes: [mode], properties: { language: "TypeScrïpt" } });
}

/** `party` is "lead", a party's code, "room=" and a room's code, or empty. Gives an exit status. */
export async function play(gateway: string, mode: string, party = ""): Promise<number> {
  const client = await Client.open({ gateways: [gateway] });
  let game: Game | undefined;
  client.on("matchFound", ({ match }) => {
    say("found", match?.id, ...(match?.seats.map((seat) => seat.ticketProperties?.client.language) ?? []));
    client.reportLoaded();
  });
  client.on("reset", (reset) => {
    game = new Game(client, reset);
  });
  client.on("confirmed", ({ slot }) => {
    if (slot) game?.apply(slot);
    if (slot?.phase === "playing") game?.act(slot);
  });
  client.on("host", ({ seat }) => {
    say("host", seat);
    client.sendMessage({ payload: STEP, toSeat: seat });
  });
  client.on("message", ({ fromSeat, payload }) => say("message", fromSeat, payload.length));
  client.on("replay", ({ inputs }) => say("replay", inputs.length));
  client.on("reconnecting", () => say("reconnecting"));
  const ended = client.next("matchEnded");
  try {
    await findMatch(client, mode, party);
    const { result } = await ended;
    const { ratings } = await client.getProfile();
    say(
      "ended",
      result?.ending,
      ...(result?.ranks ?? []),
      "rating",
      Math.round(ratings.default?.rating ?? 0),
    );
    await client.setDisplayName({ name: "TypeScrïpt" });
    for (const { position, rank, displayName } of (await client.getLeaderboard({})).leaderboard?.entries ??
      [])
      say("listed", position, rank?.points, displayName);
    await client.leave();
    return 0;
  } catch (error) {
    if (!(error instanceof MusterError)) throw error;
    say("refused", error.reason, error.message);
    return 1;
  } finally {
    client.close();
  }
}
