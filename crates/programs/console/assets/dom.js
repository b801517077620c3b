// Building the page. A string only ever becomes a text node, so nothing that a player typed is markup.

import { shortId, signed } from "./format.js";

const DELETED_PLAYER = "0000000000000000";

export const byId = (id) => document.getElementById(id);

/** Lists are flattened, and what is `false` or missing is left out. */
const nodes = (children) =>
  children.flat(Number.POSITIVE_INFINITY).filter((child) => child !== false && child != null);

/** `properties` is a class name, or an object of the element's properties. */
export function element(tag, properties, ...children) {
  const node = Object.assign(
    document.createElement(tag),
    typeof properties === "string" ? { className: properties } : properties,
  );
  node.append(...nodes(children));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...nodes(children));
  return node;
}

/** Replaces a node's content. The focus stays on the control that has the same name. */
export function replace(node, ...children) {
  const nameOf = (control) => control.ariaLabel ?? control.textContent;
  const focused = node.contains(document.activeElement) && nameOf(document.activeElement);
  node.replaceChildren(...nodes(children));
  if (!focused) return;
  const same = [...node.querySelectorAll("a, button")].find((control) => nameOf(control) === focused);
  (same ?? node.closest("main"))?.focus({ preventScroll: true });
}

export const row = (...cells) => element("tr", "", ...cells);
export const cell = (...children) => element("td", "", ...children);
export const numberCell = (...children) => element("td", "number", ...children);
export const quiet = (text) => element("span", "quiet", text);
export const chip = (text, className = "") => element("span", `chip ${className}`, text);
export const paragraph = (...children) => element("p", "", ...children);
export const actions = (...buttons) => element("div", "actions", ...buttons);
export const button = (text, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, text);
export const card = (title, ...children) => element("section", "card", element("h2", "", title), ...children);
export const columns = (...cards) => element("div", "columns", ...cards);
export const heading = (...children) => element("h1", "", ...children);

/** `bdi` keeps a right-to-left name from turning its neighbours around. */
export const typed = (text) => element("bdi", "", text);

export function playerLink(id, name) {
  if (id === DELETED_PLAYER) return quiet("deleted player");
  return element("a", { href: `#/player/${id}`, className: name ? "" : "id" }, name ? typed(name) : id);
}

export const matchLink = (id) =>
  element("a", { href: `#/match/${id}`, className: "id", title: id }, shortId(id));

/** Shows a figure after a match, with what the match did to it. */
export function change(before, after) {
  if (after == null) return "";
  const mood = { 1: "good", "-1": "bad" }[Math.sign(Math.round(after - before))] ?? "quiet";
  return element("span", "", `${after.toFixed(0)} `, element("span", mood, signed(after - before)));
}

export function bar(fraction, className = "") {
  const filled = element("div");
  filled.style.width = `${100 * Math.min(fraction || 0, 1)}%`;
  return element("div", `bar ${className}`, filled);
}

/** Lists pairs of a name and a value, without those that have no value. */
export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => nodes([value]).some((part) => part !== ""));
  return element(
    "dl",
    "",
    known.map(([name, value]) => [element("dt", "", name), element("dd", "", value)]),
  );
}

/** `columns` maps each heading to what an item shows under it. On a phone, each row is a block of its own. */
export function table(columns, items, whyEmpty) {
  if (!items.length) return paragraph(quiet(whyEmpty));
  const contents = items.map((item) =>
    Object.values(columns).map((show) => nodes([show(item)]).filter((part) => part !== "")),
  );
  const used = Object.keys(columns)
    .map((name, index) => [name, index])
    .filter(([, index]) => contents.some((own) => own[index].length));
  const labelled = (name, content) => {
    const node = cell(content.length ? element("div", "", content) : null);
    node.dataset.label = name;
    return node;
  };
  const head = element("thead", "", row(used.map(([name]) => element("th", { scope: "col" }, name))));
  const body = element(
    "tbody",
    "",
    contents.map((own) => row(used.map(([name, index]) => labelled(name, own[index])))),
  );
  return element("table", "records", head, body);
}

/** Shows the first page of a list, and a button that adds the next. */
export async function growingTable(columns, responses, key, whyEmpty) {
  const [node, items] = [element("div"), []];
  async function grow() {
    const { value: page } = await responses.next();
    if (!page) return;
    items.push(...page[key]);
    replace(
      node,
      table(columns, items, whyEmpty),
      page.next_page_token !== "" && actions(button("Show more", grow)),
    );
  }
  await grow();
  return node;
}

/** Fills a table's body, or says why it is empty. */
export function fill(body, rows, whyEmpty) {
  const note = cell(quiet(whyEmpty));
  note.colSpan = body.parentElement.tHead.rows[0].cells.length;
  body.replaceChildren(...(rows.length ? rows : [row(note)]));
}
