const PLOT = { width: 640, height: 290, left: 64, right: 16, top: 10, bottom: 42 };
/** An axis of names labels at most this many. */
const MOST_LABELS = 12;

/** @typedef {{at: (value: any) => number, ticks: [any, string][]}} Scale `at` gives a share of the axis, 0 to 1. */

/** @type {(tag: string, attributes?: Object, ...children: any) => SVGElement} */
const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 }).format;

/** @type {(values: number[]) => Scale} Its ends and ticks are round numbers. */
function numberScale(values) {
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const rough = Math.max((most - least) / 5, most / 1000, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.max(Math.ceil(least / step) - 1, 0), Math.floor(most / step) + 1];
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { at: (value) => (value / step - first) / (last - first), ticks: ticks.map((tick) => [tick, brief(tick)]) };
}

/** @type {(names: any[]) => Scale} Equal steps, in order of first appearance. */
function nameScale(names) {
  const places = new Map([...new Set(names)].map((name, index) => [name, index]));
  const labelled = [...places.keys()].filter((_, index) => index % Math.ceil(places.size / MOST_LABELS) === 0);
  return { at: (name) => (places.get(name) + 0.5) / places.size, ticks: labelled.map((name) => [name, `${name}`]) };
}

/**
 * Axes and a grid, around the shapes that `draw` makes with functions from values to coordinates.
 * @type {(across: Scale, acrossName: string, up: Scale, upName: string, draw: Function) => SVGElement}
 */
function plot(across, acrossName, up, upName, draw) {
  const [right, bottom] = [PLOT.width - PLOT.right, PLOT.height - PLOT.bottom];
  const x = (value) => PLOT.left + across.at(value) * (right - PLOT.left);
  const y = (value) => bottom - up.at(value) * (bottom - PLOT.top);
  const label = (x, y, text, anchor = "middle") => shape("text", { x, y, "text-anchor": anchor }, text);
  return shape(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}` },
    up.ticks.map(([value]) => shape("line", { class: "grid", x1: PLOT.left, x2: right, y1: y(value), y2: y(value) })),
    up.ticks.map(([value, text]) => label(PLOT.left - 6, y(value) + 4, text, "end")),
    across.ticks.map(([value, text]) => label(x(value), bottom + 16, text)),
    label((PLOT.left + right) / 2, PLOT.height - 6, acrossName),
    shape("g", { transform: "rotate(-90)" }, label(-(PLOT.top + bottom) / 2, 11, upName)),
    draw(x, y),
  );
}

