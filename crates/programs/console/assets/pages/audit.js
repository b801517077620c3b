// Who has changed or exported what.

import { pages } from "../api.js";
import { card, element, growingTable, heading, paragraph, playerLink, quiet, typed } from "../dom.js";
import { date } from "../format.js";

const OUTCOMES = {
  OUTCOME_DONE: ["done", ""],
  OUTCOME_FAILED: ["failed", "bad"],
  OUTCOME_UNSPECIFIED: ["unknown", "warn"],
};

export const staffLink = (staff) =>
  element("a", { href: `#/audit?${new URLSearchParams({ staff })}` }, staff);

export function auditTable(filter) {
  const columns = {
    When: (entry) => date(entry.at_ms),
    Who: (entry) => staffLink(entry.staff),
    Action: ({ action, calls }) => [action, calls > 1 && quiet(` × ${calls}`)],
    Player: ({ player_id }) => !filter.player_id && player_id && playerLink(player_id),
    Outcome: ({ outcome }) => element("span", OUTCOMES[outcome][1], OUTCOMES[outcome][0]),
    Details: ({ details, answer }) => [
      details && paragraph(typed(details)),
      answer && paragraph(quiet(typed(answer))),
    ],
  };
  return growingTable(columns, pages("ListAudit", filter), "entries", "There is no entry.");
}

export async function auditPage({ staff = "" }) {
  return [
    heading("Audit log"),
    card(staff ? ["By ", typed(staff)] : "By everyone", await auditTable({ staff })),
  ];
}
