const ROW_HEIGHT = 20;
/** Boxes narrower than this share of the flame graph appear on zooming in. */
const NARROWEST_BOX = 0.001;
/** So many source lines without code are shown between two that have some. */
const LONGEST_GAP = 2 * data.nearbyLines;
const NO_COST = CAUSES.map(() => 0);
const totalCycles = cyclesOf(data.total);

const functions = data.functions.map((it, index) => ({ ...it, index, code: [], callers: [], callees: [] }));
const code = data.code.map(([address, text, holder, file, line, cost, misses]) => {
  const instruction = { address, text, holder: functions[holder], file, line, cost: cost ?? NO_COST, misses };
  instruction.holder.code.push(instruction);
  return instruction;
});
for (const [index, callee, calls, cycles] of data.calls) {
  const site = code[index];
  site.holder.callees.push({ other: functions[callee], calls, cycles });
  functions[callee].callers.push({ other: site.holder, calls, cycles });
}
const tree = data.tree.map(([, index, cycles]) => ({ function: functions[index], cycles, children: [] }));
/** It holds the entry point's calls beside those of each handler and task. */
const wholeRun = { function: { name: "the whole run", index: tree[0].function.index }, cycles: 0, children: [] };
for (let index = tree.length - 1; index >= 0; index--) {
  const parent = (tree[index].parent = tree[data.tree[index][0]] ?? wholeRun);
  parent.cycles += tree[index].cycles;
  parent.children.push(tree[index]);
}
for (const task of data.tasks.slice(1)) tree[task.root].label = `task ${functions[task.function].name}`;
if (wholeRun.children.length === 1) tree[0].parent = null;

const flame = element("div", { id: "flame" });
const list = element("div", { id: "functions" });
const detail = element("div", { id: "detail" });
let zoomed = tree[0].parent ?? tree[0];
let chosen = null;

/** @type {(name: string) => string} A warm colour that a name always gets. */
function colourOf(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 7);
  return `hsl(${10 + (hash % 42)} 88% ${68 + (hash % 11)}%)`;
}

function drawFlame() {
  flame.replaceChildren();
  let rows = 0;
  const box = (node, depth, left, width) => {
    const [name, index] = [node.label ?? node.function.name, node.function.index];
    rows = Math.max(rows, depth + 1);
    const attributes = {
      class: node.function === chosen ? "chosen" : "",
      title: `${name}\n${count(node.cycles)} cycles, ${percent(node.cycles, totalCycles)}`,
      style: `top:${depth * ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%;background:${colourOf(name)}`,
      onclick: () => {
        zoomed = node;
        history.pushState(null, "", `#${index}`);
        showChosen();
      },
    };
    flame.append(element("div", attributes, name));
  };
  const descend = (node, depth, left) => {
    const width = node.cycles / (zoomed.cycles || 1);
    if (width < NARROWEST_BOX) return;
    box(node, depth, left, width);
    for (const child of node.children.toSorted((a, b) => b.cycles - a.cycles)) {
      descend(child, depth + 1, left);
      left += child.cycles / zoomed.cycles;
    }
  };
  const ancestors = [];
  for (let node = zoomed.parent; node; node = node.parent) ancestors.unshift(node);
  ancestors.forEach((node, depth) => box(node, depth, 0, 1));
  descend(zoomed, ancestors.length, 0);
  flame.style.height = `${rows * ROW_HEIGHT}px`;
}

/** @type {(target: {index: number}) => void} */
function goTo(target) {
  history.pushState(null, "", `#${target.index}`);
  showChosen();
  detail.scrollIntoView();
}

/** @type {(rows: {name: string, own: Cost}[]) => Column[]} */
function costColumns(rows) {
  const own = (row) => cyclesOf(row.own);
  const most = rows.reduce((most, row) => Math.max(most, own(row)), 1);
  const causes = CAUSES.flatMap((name, cause) => (data.total[cause] ? { name, value: (row) => row.own[cause] } : []));
  return [
    { name: "function", isText: true, value: (row) => row.name },
    { name: "self", value: own },
    { name: "%", value: own, show: (row) => percent(own(row), totalCycles) },
    { name: "", value: own, show: (row) => costBar(row.own, most) },
    ...causes,
  ];
}

/** @type {(rows: any[], search: string) => any[]} */
const matching = (rows, search) =>
  rows.filter((row) => row.name.toLowerCase().includes(search)).sort((a, b) => cyclesOf(b.own) - cyclesOf(a.own));

/** @type {(search: string) => void} */
function drawList(search) {
  const [rows, inlined] = [matching(functions, search), matching(data.inlined, search)];
  const perCall = (name) => ({ name, value: (row) => (row.calls ? row[name] : null) });
  const inclusive = { name: "inclusive", value: (row) => cyclesOf(row.inclusive) };
  const columns = [...costColumns(rows), inclusive, ...["calls", "least", "mean", "most"].map(perCall)];
  list.replaceChildren(sortableTable(columns, rows, goTo));
  if (inlined.length) {
    const summary = element("summary", {}, `Functions inlined into those (${count(inlined.length)})`);
    list.append(element("details", {}, summary, sortableTable(costColumns(inlined), inlined)));
  }
}

/** @type {(heading: string, calls: any[]) => HTMLElement} */
function neighbours(heading, calls) {
  const rows = [...Map.groupBy(calls, (call) => call.other)].map(([other, group]) => {
    const sum = (field) => group.reduce((sum, call) => sum + call[field], 0);
    return { other, calls: sum("calls"), cycles: sum("cycles") };
  });
  const columns = [
    { name: heading, isText: true, value: (row) => row.other.name },
    { name: "calls", value: (row) => row.calls },
    { name: "cycles", value: (row) => row.cycles, show: (row) => (row.cycles ? count(row.cycles) : "recursive") },
  ];
  return sortableTable(columns, rows.sort((a, b) => b.cycles - a.cycles), (row) => goTo(row.other));
}

/** @type {(cost: Cost, full: number, cells: string[], key: string) => HTMLElement} */
function listingRow(cost, full, cells, key) {
  const cycles = cyclesOf(cost);
  return element(
    "tr",
    { class: cycles ? "clickable" : "clickable faint", "data-key": key, onclick: (it) => mark(key, it.currentTarget) },
    element("td", { class: "number" }, cycles ? count(cycles) : ""),
    element("td", {}, costBar(cost, full)),
    cells.slice(0, -1).map((text) => element("td", { class: "number faint" }, text)),
    element("td", {}, cells.at(-1)),
  );
}

/** @type {(headings: string[], rows: HTMLElement[]) => HTMLElement} */
function listing(headings, rows) {
  const head = element("tr", {}, headings.map((heading) => element("th", {}, heading)));
  return element("div", { class: "scroll listing" }, element("table", {}, head, rows));
}

/** Marks a source line and its instructions, and brings them into view beside the row that was clicked. */
function mark(/** @type {string} */ key, /** @type {?HTMLElement} */ clicked) {
  for (const pane of detail.querySelectorAll(".listing")) {
    for (const row of pane.querySelectorAll("[data-key]")) row.classList.toggle("chosen", row.dataset.key === key);
    const first = pane.querySelector(".chosen");
    if (first && !pane.contains(clicked)) pane.scrollTop = first.offsetTop - pane.clientHeight / 3;
  }
}

/** @type {(it: {file: ?number, line: ?number}) => string} */
const keyOf = ({ file, line }) => `${file}:${line}`;

/** @type {(instructions: any[]) => {file: number, line: number, cost: Cost}[]} */
const linesOf = (instructions) =>
  [...Map.groupBy(instructions.filter((it) => it.line), keyOf).values()].map((group) => ({
    ...group[0],
    cost: group.map((it) => it.cost).reduce(addCosts),
  }));

/** @type {(lines: any[], full: number) => HTMLElement} */
function sourceListing(lines, full) {
  const rows = [...Map.groupBy(lines, (it) => it.file)].flatMap(([file, group]) => {
    const { path, lines: texts } = data.files[file];
    const costs = new Map(group.map((it) => [it.line, it.cost]));
    const numbers = [...costs.keys()].sort((a, b) => a - b);
    const heading = (text) => element("tr", { class: "file" }, element("td", { colspan: 4 }, text));
    const row = (line) => listingRow(costs.get(line) ?? NO_COST, full, [`${line}`, texts[line] ?? ""], `${file}:${line}`);
    return numbers.flatMap((line, index) => {
      const gap = index ? line - numbers[index - 1] - 1 : Infinity;
      if (gap > LONGEST_GAP) return [heading(line in texts ? path : `${path} (not found)`), row(line)];
      return Array.from({ length: gap + 1 }, (_, step) => row(line - gap + step));
    });
  });
  if (!rows.length) return element("p", { class: "faint" }, "This function has no source lines. Compile it with -g.");
  return listing(["cycles", "", "line", "source"], rows);
}

/** @type {(instructions: any[]) => HTMLElement} */
function assemblyListing(instructions) {
  const full = instructions.reduce((most, it) => Math.max(most, cyclesOf(it.cost)), 1);
  const caches = [0, 1].filter((cache) => instructions.some((it) => it.misses?.[cache]));
  const figure = (number) => (number === null ? "?" : number ? count(number) : "");
  const counts = (it) => [it.cost[0], ...caches.map((cache) => it.misses[cache])].map(figure);
  const cells = (it) => [...counts(it), `${it.line ?? ""}`, it.address.toString(16), it.text];
  const rows = instructions.map((it) => listingRow(it.cost, full, cells(it), keyOf(it)));
  const misses = caches.map((cache) => ["code misses", "data misses"][cache]);
  return listing(["cycles", "", "runs", ...misses, "line", "address", "instruction"], rows);
}

function showChosen() {
  chosen = functions[Number.parseInt(location.hash.slice(1))] ?? matching(functions, "")[0];
  const lines = linesOf(chosen.code);
  const hottest = lines.reduce((a, b) => (cyclesOf(b.cost) > cyclesOf(a.cost) ? b : a), { cost: NO_COST });
  const [own, inclusive] = [chosen.own, chosen.inclusive].map((cost) => count(cyclesOf(cost)));
  const note = ` ${chosen.place} · self ${own} · inclusive ${inclusive} · calls ${count(chosen.calls)}`;
  detail.replaceChildren(
    element("h2", {}, chosen.name, element("span", { class: "faint" }, note)),
    costBar(chosen.inclusive, cyclesOf(chosen.inclusive)),
    element("div", { class: "pair neighbours" }, neighbours("called by", chosen.callers), neighbours("callee", chosen.callees)),
    element("div", { class: "pair" }, sourceListing(lines, cyclesOf(hottest.cost)), assemblyListing(chosen.code)),
  );
  mark(keyOf(hottest), null);
  drawFlame();
}

/** @type {() => HTMLElement[]} */
function interruptSection() {
  if (!data.interrupts) return [];
  const { lines, longest_disabled: stretch } = data.interrupts;
  const columns = [
    { name: "handler", isText: true, value: (row) => row.handler },
    { name: "line", value: (row) => row.line },
    { name: "interrupts", value: (row) => row.count },
    { name: "mean latency", value: (row) => row.mean_latency },
    { name: "worst latency", value: (row) => row.worst_latency },
  ];
  const section = [element("h2", {}, "Interrupts"), sortableTable(columns, lines)];
  if (stretch) {
    const when = `Disabled for at most ${count(stretch.cycles)} cycles, at cycle ${count(stretch.began)}`;
    section.push(element("p", {}, `${when}: from ${stretch.from} to ${stretch.to}.`));
  }
  return section;
}

/** @type {() => HTMLElement[]} */
function taskSection() {
  if (!data.tasks.length) return [];
  const cycles = (row) => row.cost.cycles;
  const columns = [
    { name: "task", isText: true, value: (row) => functions[row.function].name },
    { name: "stack", isText: true, value: (row) => `below 0x${row.stack_top.toString(16)} ${row.stack ?? ""}` },
    { name: "cycles", value: cycles },
    { name: "%", value: cycles, show: (row) => percent(cycles(row), totalCycles) },
    { name: "turns", value: (row) => row.turns },
    { name: "peak stack", value: (row) => row.peak_stack },
  ];
  const zoomTo = (row) => {
    zoomed = tree[row.root];
    drawFlame();
    flame.scrollIntoView();
  };
  return [element("h2", {}, "Tasks"), sortableTable(columns, data.tasks, zoomTo)];
}

const bytes = (peak) => (peak === null ? "unknown" : `${count(peak)} B`);
const causeShares = CAUSES.flatMap((name, cause) =>
  data.total[cause] ? [[CAUSE_COLOURS[cause], `${name} ${percent(data.total[cause], totalCycles)}`]] : [],
);
const search = (event) => drawList(event.target.value.toLowerCase());
document.title = `${data.program} on ${data.machine}${data.finished ? "" : ", unfinished"}`;
document.body.append(
  element("h1", {}, document.title),
  figures([
    ["cycles", count(totalCycles)],
    ["instructions", count(data.total[0])],
    ...(data.operations > data.total[0] ? [["operations", count(data.operations)]] : []),
    ...Object.entries(data.misses ?? {}).flatMap(([cache, misses]) => (misses ? [[`${cache} misses`, count(misses)]] : [])),
    ["peak stack", bytes(data.peakStack)],
    ["peak heap", bytes(data.peakHeap)],
  ]),
  costBar(data.total, totalCycles),
  legend(causeShares),
  ...interruptSection(),
  ...taskSection(),
  element("h2", {}, "Calls ", element("span", { class: "faint" }, "Click a box to zoom in, and one above it to zoom out.")),
  flame,
  element("h2", {}, "Functions ", element("input", { type: "search", placeholder: "Find a function", oninput: search })),
  list,
  detail,
);
window.onpopstate = showChosen;
drawList("");
showChosen();
