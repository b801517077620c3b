// Editing the rules, and going back to earlier ones. Nothing is applied before its difference has been shown.

import { call, pages } from "../api.js";
import { ask, field, reload } from "../dialog.js";
import { actions, button, card, element, facts, growingTable, heading, paragraph, quiet } from "../dom.js";
import { date } from "../format.js";

/** An edit outlasts a visit to another page. It has its text, and the version that it began from. */
let draft = null;

export async function rulesPage() {
  const current = await call("GetRules");
  const editor = element("textarea", {
    value: draft?.text ?? current.rules,
    spellcheck: false,
    autocapitalize: "off",
    wrap: "off",
    ariaLabel: "The rules, as TOML",
  });
  editor.oninput = () => {
    draft = { base: current.newest_version, ...draft, text: editor.value };
  };
  const refusal = element("pre", { className: "bad", role: "alert" });
  const attempt = async (step) => {
    refusal.textContent = "";
    await step().catch((error) => {
      refusal.textContent = error.message;
      refusal.scrollIntoView({ block: "nearest" });
    });
  };
  const discard = () => {
    draft = null;
    reload();
  };
  const goBack = (version) =>
    attempt(async () => {
      const earlier = await call("GetRules", { version });
      await review(
        version ? `Go back to version ${version}` : "Go back to the configuration",
        earlier.from_configuration ? null : earlier.rules,
      );
    });
  const history = {
    Version: ({ version, reset }) => [version, reset && quiet(" as configured")],
    Applied: (own) => date(own.applied_at_ms),
    By: (own) => own.staff,
    "": ({ version }) =>
      version === current.newest_version
        ? quiet("in force")
        : button("Go back", () => goBack(version), { ariaLabel: `Go back to version ${version}` }),
  };
  return [
    heading("Rules"),
    card(
      current.from_configuration ? "As this gateway is configured" : `Version ${current.newest_version}`,
      editor,
      refusal,
      actions(
        button(
          "Review the changes",
          () => attempt(() => review("Apply the rules", editor.value, draft?.base)),
          { className: "primary" },
        ),
        button("Discard them", discard),
        !current.from_configuration && button("Go back to the configuration", () => goBack(0)),
      ),
    ),
    card(
      "Versions",
      await growingTable(history, pages("ListRules"), "versions", "No rules have been applied."),
    ),
  ];
}

/** Without `rules`, each process goes back to its own configuration. */
async function review(title, rules, base) {
  const { newest_version: expected_version } = await call("GetRules");
  const { changed, added, removed, difference } = await call("ApplyRules", {
    rules,
    expected_version,
    dry_run: true,
  });
  const line = (text) => element("div", { "+": "good", "-": "bad", "@": "quiet" }[text[0]] ?? "", text);
  const content = [
    base < expected_version &&
      element("p", "warn", `Version ${expected_version} was applied while you edited. This would undo it.`),
    facts({
      Adds: added.join(", "),
      Changes: changed.filter((key) => !added.includes(key) && !removed.includes(key)).join(", "),
      Removes: removed.join(", "),
    }),
    changed.length === 0 && paragraph("No rule changes its value."),
    difference &&
      element("pre", { className: "difference", tabIndex: 0 }, difference.trimEnd().split("\n").map(line)),
    removed.length > 0 &&
      field("Remove these modes, and end the searches in them", "remove_modes", {
        type: "checkbox",
        required: true,
      }),
  ];
  async function run() {
    const { version } = await call("ApplyRules", {
      rules,
      expected_version,
      remove_modes: removed.length > 0,
    });
    draft = null;
    return `Version ${version} is applied.`;
  }
  ask({ title, content, confirm: "Apply", run });
}
