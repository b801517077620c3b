// What the staff can do to one player.

import { call, may, pages } from "../api.js";
import { action, ask, choice, field, notify, reload, reveal } from "../dialog.js";
import { actions, button, element, paragraph } from "../dom.js";
import { date, plural } from "../format.js";

const DAY_MS = 86_400_000;
const BAN_LENGTHS = [
  [DAY_MS / 24, "An hour"],
  [DAY_MS, "A day"],
  [7 * DAY_MS, "A week"],
  [30 * DAY_MS, "30 days"],
  ["", "Until it is lifted"],
];

const reason = () => field("The reason, which the player is told", "reason", { maxLength: 512 });

export function playerActions(player) {
  const { player_id } = player;
  const simple = (method, text, explanation, notice) =>
    action(method, text, () => ({
      title: text,
      content: paragraph(explanation),
      run: () => call(method, { player_id }).then(() => notice),
    }));
  return actions(
    action("KickPlayer", "Kick", () => ({
      title: "Kick",
      content: [paragraph("This ends their session, search and match. They may connect again."), reason()],
      run: ({ reason }) =>
        call("KickPlayer", { player_id, reason }).then(() => "The player has no session now."),
    })),
    player.ban
      ? simple("UnbanPlayer", "Lift the ban", "They can log in again.", "The ban is lifted.")
      : banAction(player_id),
    simple(
      "LogOutPlayer",
      "Log out",
      "This revokes all their tokens, and ends their session.",
      "The player is logged out everywhere.",
    ),
    resetAction(player),
    voidAction(player_id),
    may("ExportPlayer") && button("Export", () => download(player_id)),
    deleteAction(player_id),
  );
}

function banAction(player_id) {
  return action("BanPlayer", "Ban", () => ({
    title: "Ban",
    content: [reason(), choice("For how long", "length", BAN_LENGTHS, 7 * DAY_MS)],
    isDangerous: true,
    async run({ reason, length }) {
      await call("BanPlayer", { player_id, terms: { reason, expires_in_ms: length || null } });
      return "The player is banned.";
    },
  }));
}

function resetAction({ player_id, linked_identities }) {
  const names = linked_identities
    .filter(({ kind }) => kind === "IDENTITY_KIND_PASSWORD")
    .map(({ name }) => [name, name]);
  return action("ResetPassword", "Reset the password", () => ({
    title: "Reset the password",
    content: [
      paragraph("They get a random password, and are logged out everywhere."),
      names.length
        ? choice("The account", "name", names)
        : field("They have no account with a password. Its name", "name", { required: true }),
    ],
    async run({ name }) {
      const new_password = Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) =>
        byte.toString(16).padStart(2, "0"),
      ).join("");
      await call("ResetPassword", { player_id, name, new_password });
      reveal("The password is reset", "Give the player this password. It is not shown again.", new_password);
    },
  }));
}

export function unlinkAction({ player_id }, { id: identity_id }) {
  const question = () => ({
    title: "Unlink an identity",
    content: paragraph("It no longer logs in as this player, who is logged out everywhere."),
    isDangerous: true,
    run: () => call("UnlinkIdentity", { player_id, identity_id }).then(() => "The identity is unlinked."),
  });
  return action("UnlinkIdentity", "Unlink", question, `Unlink ${identity_id}`);
}

/** Gives the number of matches, and a remark if the player is in one now. */
async function voidMatches(request, say) {
  let [voided, remark] = [0, ""];
  for await (const page of pages("VoidPlayerMatches", request)) {
    voided += page.match_ids.length;
    remark = page.running_match_id && " Their present match can be voided once it has ended.";
    say(`${voided} so far…`);
  }
  return [plural(voided, "match", "matches"), remark];
}

function voidAction(player_id) {
  const weekAgo = new Date(Date.now() - 7 * DAY_MS - new Date().getTimezoneOffset() * 60_000)
    .toISOString()
    .slice(0, 16);
  return action("VoidPlayerMatches", "Void their matches", () => ({
    title: "Void a cheater's matches",
    content: [
      paragraph("The others get back what they lost. The cheater's team gives back what it gained."),
      field("Those that ended since", "since", { type: "datetime-local", value: weekAgo, required: true }),
    ],
    confirm: "Count them",
    async run({ since }, say) {
      const request = { player_id, since_ms: new Date(since).getTime() };
      const [matches] = await voidMatches({ ...request, dry_run: true }, say);
      ask({
        title: `Void ${matches}`,
        content: paragraph(`They have ended since ${date(request.since_ms)}. This cannot be undone.`),
        confirm: "Void them",
        isDangerous: true,
        run: (_, say) => voidMatches(request, say).then(([matches, remark]) => `Voided ${matches}.${remark}`),
      });
    },
  }));
}

async function download(player_id) {
  const data = { player: null, matches: [] };
  for await (const { player, matches } of pages("ExportPlayer", { player_id })) {
    Object.assign(data, { player, matches: data.matches.concat(matches) });
  }
  const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 2)], { type: "application/json" }));
  element("a", { href, download: `player-${player_id}.json` }).click();
  URL.revokeObjectURL(href);
  notify("The player's data is saved.");
  reload();
}

function deleteAction(player_id) {
  return action("DeletePlayer", "Delete", () => ({
    title: "Delete the player",
    content: [
      paragraph("Their identities and ratings go for good, and their results become anonymous."),
      field("Type “delete” to confirm", "word", { required: true, pattern: "[Dd]elete" }),
    ],
    isDangerous: true,
    async run() {
      await call("DeletePlayer", { player_id });
      location.hash = "#/players";
      return "The player is deleted.";
    },
  }));
}
