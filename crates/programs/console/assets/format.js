// How figures, times and the protocol's names are written.

export const count = (number) => number?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? "–";
export const whole = (number) => number?.toFixed(0) ?? "–";
export const percent = (share) => (share == null ? "–" : `${count(100 * share)}%`);
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;

export function signed(number) {
  const rounded = Math.round(number);
  return rounded > 0 ? `+${rounded}` : rounded < 0 ? `−${-rounded}` : "±0";
}

const UNITS = [
  ["d", 86_400_000, 2],
  ["h", 3_600_000, 2],
  ["min", 60_000, 2],
  ["s", 1000, 1],
];

export function duration(ms) {
  if (ms == null) return "–";
  const [name, size] = UNITS.find(([, size, least]) => ms >= size * least) ?? ["ms", 1];
  return `${count(ms / size)} ${name}`;
}

export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** Times are in the browser's own zone. */
export const date = (ms) =>
  ms == null ? "" : new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Ids that are counted up differ at the end. */
export const shortId = (id) => id.slice(-6);

/** Turns a name such as `ENDING_TIME_LIMIT` into `time limit`. */
export const word = (name) =>
  name
    .replace(/^(CORRECTION_CAUSE|[A-Z]+)_(UNSPECIFIED)?/, "")
    .replaceAll("_", " ")
    .toLowerCase();

export function ending({ ending, corrected }) {
  const cause = word(corrected);
  return cause === "voided" ? cause : word(ending) + (cause && ` (${cause})`);
}

const TEAM_COLOURS = ["#54b4ff", "#ff8a5c", "#4fd6a0", "#c79bff", "#ffc65c", "#ff7ac6"];
export const teamColour = (team) => TEAM_COLOURS[team % TEAM_COLOURS.length];
