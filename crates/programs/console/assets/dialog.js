// Every change is confirmed in a dialog, which also shows its progress and why it failed.

import { may } from "./api.js";
import { actions, button, byId, element, replace } from "./dom.js";

const NOTICE_MS = 8000;
const dialog = byId("dialog");
let noticeTimer;

export const isAsking = () => dialog.open;

export function notify(text, className = "") {
  Object.assign(byId("notice"), { textContent: text, className });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), NOTICE_MS);
}

/** Has the page read its data again. */
export const reload = () => dispatchEvent(new Event("reload"));

export const field = (label, name, properties = {}) =>
  element("label", "", label, element("input", { name, autocomplete: "off", ...properties }));

export function choice(label, name, options, chosen) {
  const option = ([value, text]) => element("option", { value, selected: value === chosen }, text);
  return element("label", "", label, element("select", { name }, options.map(option)));
}

/**
 * Opens the dialog. `run` gets the form's values, and a function that shows its progress. The dialog closes
 * once it has succeeded, unless it has asked something more. What it gives is shown as a notice.
 */
export function ask({ title, content, confirm, isDangerous, run }) {
  const report = element("p", { role: "alert" });
  const say = (text, className = "") => Object.assign(report, { textContent: text, className });
  const cancel = button(run ? "Cancel" : "Close", () => dialog.close());
  const submit = run && element("button", isDangerous ? "danger" : "primary", confirm);
  const form = element(
    "form",
    "",
    element("h2", { id: "dialog-title" }, title),
    content,
    report,
    actions(cancel, submit),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    say("Working…");
    try {
      const notice = await run(Object.fromEntries(new FormData(form)), say);
      if (!form.isConnected) return;
      dialog.close();
      notify(notice);
      reload();
    } catch (error) {
      say(error.message, "bad");
    } finally {
      form.ariaBusy = null;
    }
  };
  replace(dialog, form);
  dialog.showModal();
  (form.querySelector("input, select") ?? cancel).focus();
}

/** Gives a button that opens a dialog, if the caller may make the call that it leads to. */
export function action(method, text, question, ariaLabel = null) {
  return may(method) && button(text, () => ask({ confirm: text, ...question() }), { ariaLabel });
}

/** Shows what can be seen only once. */
export function reveal(title, explanation, secret) {
  const shown = field(explanation, "secret", { value: secret, readOnly: true, className: "id" });
  ask({ title, content: shown });
  shown.lastChild.select();
  reload();
}

// A secret must not stay in the page.
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
