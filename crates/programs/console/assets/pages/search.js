// Finding a player, or a match by its id.

import { call } from "../api.js";
import { card, chip, element, heading, paragraph, playerLink, quiet, table, typed } from "../dom.js";
import { date, whole } from "../format.js";

const COLUMNS = {
  Player: (player) => [
    playerLink(player.player_id, player.display_name),
    player.banned && chip("banned", "bad"),
    player.test && chip("test"),
  ],
  Account: (player) => player.account_names.length > 0 && typed(player.account_names.join(", ")),
  "Studio id": (player) => player.studio_id && typed(player.studio_id),
  Rating: (player) =>
    Object.entries(player.ratings)
      .map(([pool, { rating }]) => `${whole(rating)} in ${pool}`)
      .join(", "),
  Created: (player) => date(player.created_at_ms),
  Id: (player) => element("span", "id quiet", player.player_id),
};

export async function searchPage({ text = "" }) {
  const input = element("input", {
    type: "search",
    name: "text",
    value: text,
    required: true,
    autofocus: true,
    autocomplete: "off",
    ariaLabel: "A name or an id",
    placeholder: "Part of a name, or any id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = `#/players?${new URLSearchParams({ text: input.value })}`;
  };
  const form = element(
    "form",
    { className: "search", role: "search", onsubmit },
    input,
    element("button", "primary", "Find"),
  );
  return [heading("Players"), form, text.trim() ? results(await call("FindPlayers", { text })) : hint()];
}

function hint() {
  return paragraph(
    quiet(
      "Give part of a display name or of an account's name, the studio's or a provider's id for a player, or the id of a player, a match or a ticket.",
    ),
  );
}

function results({ players, incomplete, match_id }) {
  return card(
    "Found",
    match_id && paragraph(element("a", { href: `#/match/${match_id}` }, `Match ${match_id}`)),
    (players.length > 0 || !match_id) && table(COLUMNS, players, "No player has such a name or id."),
    incomplete && paragraph(quiet("There are more. Give a longer part of the name.")),
  );
}
