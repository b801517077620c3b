// The people who run the cluster, and their tokens.

import { call } from "../api.js";
import { action, choice, field, reveal } from "../dialog.js";
import { actions, card, heading, table } from "../dom.js";
import { date, word } from "../format.js";
import { staffLink } from "./audit.js";

const ROLES = [
  ["ROLE_VIEWER", "Viewer: looks at the cluster, players and matches"],
  ["ROLE_SUPPORT", "Support: also acts on players and matches"],
  ["ROLE_ADMIN", "Admin: does everything"],
];

const COLUMNS = {
  Name: ({ name }) => staffLink(name),
  Role: ({ role }) => word(role),
  Added: (member) => date(member.added_at_ms),
  "": ({ name }) => action("RemoveStaff", "Revoke", () => revoking(name), `Revoke ${name}`),
};

export async function staffPage() {
  const { staff } = await call("ListStaff");
  return [
    heading("Staff"),
    actions(action("AddStaff", "Make a token", adding)),
    card("Tokens", table(COLUMNS, staff, "Only the admin token of the data folder exists.")),
  ];
}

function adding() {
  return {
    title: "Make a token",
    content: [
      field("Whose it is, in letters, digits, - _ and .", "name", { required: true }),
      choice("Their role", "role", ROLES),
    ],
    async run(request) {
      const { token } = await call("AddStaff", request);
      reveal(`The token of ${request.name}`, "Copy it now. It is not shown again.", token);
    },
  };
}

function revoking(name) {
  return {
    title: `Revoke the token of ${name}`,
    isDangerous: true,
    run: () => call("RemoveStaff", { name }).then(() => `The token of ${name} is revoked.`),
  };
}
