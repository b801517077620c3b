// Lines over time. The pointer and the arrow keys read a point's values.

import { element, svg } from "./dom.js";
import { date, teamColour } from "./format.js";

const STEPS = [1, 2, 5, 10];
const MARKS = 4;

/** Gives round marks that span the values. */
function marksOver(values, { fromZero, leastStep }) {
  const [least, most] = [Math.min(...values, fromZero ? 0 : Number.POSITIVE_INFINITY), Math.max(...values)];
  const rough = Math.max((most - least) / MARKS, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * STEPS.find((own) => own * power >= rough);
  const first = Math.floor(least / step);
  return Array.from(
    { length: Math.max(Math.ceil(most / step) - first, 1) + 1 },
    (_, index) => (first + index) * step,
  );
}

/** `lines` maps each name to a value for each of the times. A missing value leaves a gap. */
export function plot({ title, times, lines, format, fromZero = true, leastStep = 1 }) {
  const series = Object.entries(lines);
  const values = series.flatMap(([, own]) => own).filter((value) => value != null);
  const caption = element("figcaption", "", title);
  if (!values.length)
    return element("figure", "plot", caption, element("p", "quiet", "Nothing was measured in this time."));

  const marks = marksOver(values, { fromZero, leastStep });
  const across = (time) => (time - times[0]) / (times.at(-1) - times[0] || 1);
  const down = (value) => (marks.at(-1) - value) / (marks.at(-1) - marks[0]);
  const draw = ([, own], line) => {
    const step = (value, index) =>
      value != null && `${own[index - 1] == null ? "M" : "L"}${across(times[index])} ${down(value)}h0`;
    const path = own.map(step).filter(Boolean).join("");
    return [
      svg("path", { d: path, stroke: teamColour(line) }),
      svg("path", { d: path.replaceAll("L", "M"), stroke: teamColour(line), class: "dots" }),
    ];
  };
  const cursor = svg("path", { class: "cursor" });
  const grid = svg("path", { class: "grid", d: marks.map((mark) => `M0 ${down(mark)}H1`).join("") });
  const chart = svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true },
    grid,
    cursor,
    series.map(draw),
  );

  const readout = element("p", { className: "readout", ariaLive: "polite" });
  let shown;
  function show(index) {
    shown = Math.max(0, Math.min(index, times.length - 1));
    cursor.setAttribute("d", `M${across(times[shown])} 0V1`);
    const entry = ([name, own], line) => {
      const node = element("span", "", `${name} ${format(own[shown])}`);
      node.style.color = teamColour(line);
      return node;
    };
    readout.replaceChildren(element("span", "quiet", date(times[shown])), ...series.map(entry));
  }
  show(times.findLastIndex((_, index) => series.some(([, own]) => own[index] != null)));
  chart.onpointermove = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    const distances = times.map((time) => Math.abs(left + width * across(time) - clientX));
    show(distances.indexOf(Math.min(...distances)));
  };
  const onkeydown = ({ key }) => show(shown + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0));
  const labels = (className, texts) =>
    element(
      "div",
      `${className} quiet`,
      texts.map((text) => element("span", "", text)),
    );
  const axes = [
    labels(
      "values",
      marks.toReversed().map((mark) => format(mark)),
    ),
    chart,
    labels("times", [times[0], times.at(-1)].map(date)),
  ];
  return element(
    "figure",
    { className: "plot", tabIndex: 0, onkeydown },
    caption,
    readout,
    element("div", "axes", axes),
  );
}
