// The servers, their queues and their regions, and who is let in.

import { call, poll, read } from "../api.js";
import { action, field, isAsking } from "../dialog.js";
import {
  actions,
  bar,
  card,
  columns,
  element,
  facts,
  heading,
  paragraph,
  replace,
  table,
  typed,
} from "../dom.js";
import { count, date, duration } from "../format.js";

const REFRESH_MS = 2000;

const LOAD = {
  Shares: ({ used, capacity }) => [`${count(used)} of ${count(capacity)}`, bar(used / capacity)],
  Seated: ({ seated }) => count(seated),
  Playing: ({ playing }) => count(playing),
  Queue: ({ waiting }) => element("span", waiting ? "warn" : "", count(waiting)),
};

export async function clusterPage() {
  const fleet = element("div", "stack");
  let shown;
  async function refresh() {
    const { servers } = await read("overview");
    // Drawing anew would take a button from under the pointer.
    if (JSON.stringify(servers) === shown || isAsking()) return;
    shown = JSON.stringify(servers);
    replace(fleet, serverCard(servers), servers.some((server) => server.region) && regionCard(servers));
  }
  const [status] = await Promise.all([call("GetStatus"), refresh()]);
  const fail = () => {
    shown = null;
    replace(fleet, paragraph("The gateway does not answer."));
  };
  poll(
    REFRESH_MS,
    () => fleet.isConnected,
    () => refresh().catch(fail),
  );
  return [heading("Cluster"), columns(entrance(status), totals(status)), fleet];
}

function entrance({ maintenance, minimum_build }) {
  const open = () => ({
    title: "End the maintenance",
    content: paragraph("Players can log in again."),
    run: () => call("SetMaintenance").then(() => "The cluster is open."),
  });
  const close = () => ({
    title: "Start maintenance",
    content: [
      paragraph("Logins and new sessions are refused. Those who play go on."),
      field("Players are told", "message", {
        value: "the cluster is closed for maintenance",
        required: true,
      }),
      field("They try again after, in minutes", "minutes", {
        type: "number",
        min: 1,
        value: 1,
        required: true,
      }),
    ],
    isDangerous: true,
    run: ({ message, minutes }) =>
      call("SetMaintenance", { maintenance: { message, retry_after_ms: minutes * 60_000 } }).then(
        () => "The cluster is closed.",
      ),
  });
  const require = () => ({
    title: "Set the minimum build",
    content: field("Older clients are told to update. 0 lets all in.", "build", {
      type: "number",
      min: 0,
      value: minimum_build,
      required: true,
    }),
    run: ({ build }) => call("SetMinimumBuild", { build }).then(() => "The minimum build is set."),
  });
  return card(
    "Entrance",
    facts({
      State: maintenance
        ? element("span", "warn", "closed for maintenance")
        : element("span", "good", "open"),
      Message: maintenance && typed(maintenance.message),
      "Retry after": maintenance && duration(maintenance.retry_after_ms),
      "Minimum build": minimum_build || "any",
    }),
    actions(
      maintenance
        ? action("SetMaintenance", "End the maintenance", open)
        : action("SetMaintenance", "Start maintenance", close),
      action("SetMinimumBuild", "Set the minimum build", require),
    ),
  );
}

function totals({
  players_registered,
  matches_recorded,
  matchmaker,
  season,
  season_ends_at_ms,
  rules_version,
}) {
  return card(
    "Totals",
    facts({
      Players: count(players_registered),
      "Stored results": count(matches_recorded),
      Matchmaker: matchmaker ? "leading" : element("span", "bad", "none is leading"),
      Season: [season, season_ends_at_ms != null && `, until ${date(season_ends_at_ms)}`],
      Rules: rules_version ? `version ${rules_version}` : "as configured",
    }),
  );
}

function serverCard(servers) {
  const shown = {
    Server: ({ name }) => name,
    Region: ({ region }) => region,
    State: ({ state }) => element("span", { draining: "warn", silent: "bad" }[state] ?? "", state),
    ...LOAD,
    "": (server) => server.state === "serving" && actions(capacityAction(server), drainAction(server)),
  };
  return card("Servers", table(shown, servers, "No game server is listed."));
}

function regionCard(servers) {
  const sum = (own, key) => [key, own.reduce((total, server) => total + server[key], 0)];
  const figures = ["used", "capacity", "seated", "playing", "waiting"];
  const region = ([name, own]) => ({
    name,
    servers: own.length,
    ...Object.fromEntries(figures.map((key) => sum(own, key))),
  });
  const regions = [...Map.groupBy(servers, (server) => server.region ?? "none")].map(region);
  return card(
    "Regions",
    table({ Region: ({ name }) => name, Servers: (own) => own.servers, ...LOAD }, regions),
  );
}

function capacityAction({ name, capacity }) {
  const question = () => ({
    title: `The capacity of ${name}`,
    content: [
      paragraph("Nobody loses a seat. Leave it empty to go back to what the server is configured with."),
      field("Shares", "shares", { type: "number", min: 0, step: 0.001, value: capacity }),
    ],
    async run({ shares }) {
      await call("SetCapacity", {
        server: name,
        capacity_thousandths: shares === "" ? null : Math.round(shares * 1000),
      });
      return `The capacity of ${name} is set.`;
    },
  });
  return action("SetCapacity", "Set capacity", question, `Set capacity of ${name}`);
}

function drainAction({ name }) {
  const question = () => ({
    title: `Drain ${name}`,
    content: paragraph(
      "It takes no newcomers, moves its players and matches to the other servers, and exits.",
    ),
    isDangerous: true,
    run: () => call("DrainServer", { server: name }).then(() => `${name} is draining.`),
  });
  return action("DrainServer", "Drain", question, `Drain ${name}`);
}
