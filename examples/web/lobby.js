// From login to a match's result. The numbers are those of the fields in proto/muster/v1.

import { play } from "./play.js";
import { decode, text } from "./protobuf.js";
import { openWebSocket } from "./socket.js";
import { openWebTransport } from "./web-transport.js";

function show(line) {
  document.querySelector("ol").appendChild(document.createElement("li")).textContent = line;
  console.log(line);
}

/** The secret is the account, so no gateway is shown another's. */
function deviceSecret(gateway) {
  const key = `secret for ${gateway}`;
  sessionStorage[key] ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  return sessionStorage[key];
}

async function getPass(url) {
  const gateway = await openWebSocket(url);
  const login = { 1: { 1: 1, 3: "web" }, 2: { 1: deviceSecret(url) } };
  const { 1: player, 2: token } = await gateway.call("AuthService/Login", "", login);
  show(`Logged in as ${text(player)}`);
  return (await gateway.call("GatewayService/Connect", token, {}))[1];
}

async function playMatch(match, { token, quic, server }, transport) {
  const { 1: id, 3: game } = decode(match);
  show(`Found match ${text(id)}`);
  if (text(game) !== "passthrough") return;
  const socket = transport === "WebTransport" ? await openWebTransport(quic) : server;
  const { sent, confirmed } = await play(socket, token, match);
  show(`Played over ${transport}: ${confirmed} of ${sent} inputs confirmed`);
}

/** Follows a session until a match has ended. Gives a pass instead, if it moves to another server. */
async function attend(pass, { mode, transport }) {
  const { 1: endpoint, 2: token, 4: quic } = decode(pass);
  const { 1: url, 2: name } = decode(endpoint);
  const server = await openWebSocket(text(url), text(name));
  const showPlace = (queue) => show(`Waiting at position ${decode(queue)[1]}`);
  const join = (match) => playMatch(match, { token, quic, server }, transport).catch(fail);
  let heartbeats;
  try {
    const session = server.open("SessionService/OpenSession", token, {});
    for await (const response of session.values({ preventCancel: true })) {
      const { 1: state, 2: event } = decode(response);
      if (state) {
        const { 1: intervalMs, 4: queue } = decode(state);
        const beat = () => server.call("SessionService/Heartbeat", token, {}).catch(console.warn);
        heartbeats ??= setInterval(beat, intervalMs);
        if (queue) showPlace(queue);
      } else if (event) {
        const { 2: queue, 3: admitted, 4: move, 7: match, 8: result } = decode(event);
        if (queue) showPlace(queue);
        if (move) return decode(move)[1];
        if (match) join(match);
        if (result) return show("The match has ended");
        if (admitted) {
          await server.call("MatchmakingService/FindMatch", token, { 1: mode });
          show(`Admitted, and searching in ${mode}`);
        }
      }
    }
  } finally {
    clearInterval(heartbeats);
  }
}

const fail = (error) => show(`Failed: ${error.message}`);

async function findMatch(choices) {
  let pass = await getPass(choices.gateway);
  while (pass) pass = await attend(pass, choices);
}

// The form submits to this page, whose address then says what to do.
const query = Object.fromEntries(new URLSearchParams(location.search));
if (query.gateway && query.mode) {
  const { gateway, mode, transport } = document.forms[0].elements;
  [gateway.value, mode.value, transport.value] = [query.gateway, query.mode, query.transport];
  findMatch(query).catch(fail);
}
