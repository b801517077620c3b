// Other players choose their own names, so the page only ever sets text, and never markup.

export function element<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function write(id: string, text: string | number): void {
  if (element(id).textContent !== String(text)) element(id).textContent = String(text);
}

/** Fills a table's body. Each row's first item is its class. */
export function fill(id: string, rows: [string, ...(string | number)[]][]): void {
  const body = element<HTMLTableSectionElement>(id);
  body.replaceChildren();
  for (const [className, ...cells] of rows) {
    const row = Object.assign(body.insertRow(), { className });
    for (const cell of cells) row.insertCell().textContent = String(cell);
  }
}

export function clock(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** Gives a link to this page that carries a party's, a room's or a match's code. */
export function linkTo(kind: "party" | "room" | "watch", code: string): string {
  return new URL(`#${kind}=${code}`, location.href).href;
}

/** Gives as much of a display name as fits above a hero. */
export function shortName(displayName = ""): string {
  return [...displayName].slice(0, 16).join("") || "Player";
}
