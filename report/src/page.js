"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

/** @typedef {number[]} Cost Instructions, then the stall cycles in the order of `data.stalls`. */

const CAUSES = ["instructions", ...data.stalls];
const CAUSE_COLOURS = [
  "#8fa3b8", "#e69f00", "#cc79a7", "#009e73", "#0072b2", "#d55e00", "#c9bd2a", "#56b4e9", "#7b52ab", "#a6324a", "#cfd8c4",
];
/** A table shows this many rows until asked for all. */
const FIRST_ROWS = 300;

/** @type {(number: number) => string} */
const count = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 }).format;
/** @type {(part: number, whole: number) => string} */
const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
/** @type {(cost: Cost) => number} */
const cyclesOf = (cost) => cost.reduce((sum, part) => sum + part, 0);
/** @type {(a: Cost, b: Cost) => Cost} */
const addCosts = (a, b) => a.map((part, cause) => part + b[cause]);

/**
 * Children that are strings become text nodes, so they are never read as markup.
 * @type {(node: Element, attributes: Object, children: Array) => Element}
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}

/** @type {(tag: string, attributes?: Object, ...children: any) => HTMLElement} */
const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(pairs: [string, string][]) => HTMLElement} */
const figures = (pairs) =>
  element("div", { class: "figures" }, pairs.map(([name, value]) => element("div", {}, element("b", {}, value), name)));

/** @type {(entries: [string, string][]) => HTMLElement} Each entry is a colour and its meaning. */
function legend(entries) {
  const entry = ([colour, text]) => element("span", {}, element("i", { style: `background:${colour}` }), text);
  return element("div", { class: "legend" }, entries.map(entry));
}

/** @type {(cost: Cost) => string} */
const describeCost = (cost) => cost.flatMap((part, cause) => (part ? `${CAUSES[cause]} ${count(part)}` : [])).join("\n");

/** @type {(cost: Cost, full: number) => HTMLElement} A bar split by cause, which `full` cycles would fill. */
function costBar(cost, full) {
  const style = (part, cause) => `width:${(100 * part) / full}%;background:${CAUSE_COLOURS[cause]}`;
  const parts = cost.flatMap((part, cause) => (part ? element("span", { style: style(part, cause) }) : []));
  return element("div", { class: "bar", title: describeCost(cost) }, parts);
}

/**
 * @typedef {{name: string, value: (row: any) => any, show?: (row: any) => any, isText?: boolean}} Column
 * A table that a click on a heading sorts.
 * @type {(columns: Column[], rows: any[], choose?: (row: any) => void) => HTMLElement}
 */
function sortableTable(columns, rows, choose) {
  const body = element("tbody");
  const alignment = (column) => (column.isText ? "" : "number");
  let sortedBy = null;
  const cell = (column, row) => {
    const value = column.value(row) ?? "";
    const shown = column.show?.(row) ?? (typeof value === "number" ? count(value) : value);
    return element("td", { class: alignment(column) }, shown);
  };
  const line = (row) =>
    element("tr", choose ? { class: "clickable", onclick: () => choose(row) } : {}, columns.map((it) => cell(it, row)));
  const draw = (limit) => {
    body.replaceChildren();
    fill(body, {}, rows.slice(0, limit).map(line));
    const more = element("button", { onclick: () => draw(Infinity) }, `Show all ${count(rows.length)} rows`);
    if (rows.length > limit) body.append(element("tr", {}, element("td", { colspan: columns.length }, more)));
  };
  const sort = (column) => {
    const collator = new Intl.Collator("en", { numeric: true });
    const order = (a, b) => (column.isText ? collator.compare(a ?? "", b ?? "") : (b ?? -1) - (a ?? -1));
    rows = sortedBy === column ? rows.toReversed() : rows.toSorted((a, b) => order(column.value(a), column.value(b)));
    sortedBy = column;
    draw(FIRST_ROWS);
  };
  const heading = (it) => element("th", { class: `clickable ${alignment(it)}`, onclick: () => sort(it) }, it.name);
  draw(FIRST_ROWS);
  const head = element("thead", {}, element("tr", {}, columns.map(heading)));
  return element("div", { class: "scroll" }, element("table", {}, head, body));
}

