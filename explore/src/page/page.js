const SERIES_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c9bd2a", "#8fa3b8"];

for (const { machines, axes } of data.views) {
  const steps = (it) => axes.map((axis) => it.values.slice(...axis.keys).join(":"));
  machines.forEach((it, index) => Object.assign(it, { index, cycles: it.cost && cyclesOf(it.cost), steps: steps(it) }));
}
const { machines: allMachines, axes: allAxes } = data.views[0] ?? { machines: [], axes: [] };

/** @type {(axis: number) => number} How far apart its best and worst values are. */
function weight(axis) {
  const ratios = allAxes[axis].ratios.map(([, ratio]) => ratio).sort((a, b) => a - b);
  return ratios.at(-1) / ratios[0] || 0;
}
const heaviest = [...allAxes.keys()].sort((a, b) => weight(b) - weight(a));

/** Indices of a view, of two axes, and of a machine. At first the plots show the axes that matter most. */
const state = { view: 0, across: heaviest[0] ?? 0, colour: heaviest[1] ?? 0, chosen: null };
const content = element("div");
const readout = element("div", { id: "chosen" });

/** @type {(machine: any) => string} */
function describe(it) {
  const settings = data.keys.map((key, index) => `${key}=${it.values[index]}`).join("  ") || "The machine";
  const sizes = `${count(it.codeBytes)} bytes of code, ${count(it.registerBits)} register bits`;
  return `${settings}: ${it.reason ?? `${count(it.cycles)} cycles, ${sizes}`}`;
}

/** @type {(index: ?number) => void} Marks one machine in every plot. */
function choose(index) {
  state.chosen = index;
  const machine = data.views[state.view].machines[index];
  readout.textContent = machine ? describe(machine) : "Click a point, a bar or a row to find that machine in every plot.";
  for (const mark of content.querySelectorAll("[data-machine]")) {
    mark.classList.toggle("chosen", Number(mark.dataset.machine) === index);
    if (mark.matches("circle.chosen")) mark.parentNode.append(mark);
  }
}

/** @type {(tag: string, machine: any, attributes: Object, ...children: any) => SVGElement} */
function markOf(tag, machine, attributes, ...children) {
  const behaviour = { class: "clickable", "data-machine": machine.index, onclick: () => choose(machine.index) };
  return shape(tag, { ...attributes, ...behaviour }, shape("title", {}, describe(machine)), ...children);
}

/** @type {(machines: any[], field: string, name: string, colourOf: Function) => SVGElement} */
function linePlot(machines, field, name, colourOf) {
  const place = (it) => it.steps[state.across] ?? "";
  const lines = Map.groupBy(machines, (it) => JSON.stringify(it.steps.toSpliced(state.across, 1)));
  const [across, up] = [nameScale(allMachines.map(place)), numberScale(machines.map((it) => it[field]))];
  return plot(across, allAxes[state.across]?.name ?? "", up, name, (x, y) => [
    ...[...lines.values()].map((line) => {
      const points = line.map((it) => `${x(place(it))},${y(it[field])}`).join(" ");
      return shape("polyline", { points, stroke: colourOf(line[0]), opacity: 0.5 });
    }),
    ...machines.map((it) => markOf("circle", it, { cx: x(place(it)), cy: y(it[field]), r: 4, fill: colourOf(it) })),
  ]);
}

/** @type {(machines: any[], colourOf: Function) => SVGElement} */
function paretoPlot(machines, colourOf) {
  const front = machines.filter((it) => it.isOptimal).sort((a, b) => a.registerBits - b.registerBits);
  const [across, up] = ["registerBits", "cycles"].map((field) => numberScale(machines.map((it) => it[field])));
  return plot(across, "register bits", up, "cycles", (x, y) => {
    const corners = front.flatMap((it, step) => [front[step - 1] ?? it, it].map((level) => [x(it.registerBits), y(level.cycles)]));
    const dot = (it) => {
      const look = { r: it.isOptimal ? 6 : 3.5, fill: colourOf(it), "fill-opacity": it.isOptimal ? 1 : 0.5 };
      return markOf("circle", it, { cx: x(it.registerBits), cy: y(it.cycles), ...look });
    };
    const line = shape("polyline", { points: corners.join(" "), stroke: "var(--accent)", "stroke-width": 2 });
    return [line, ...machines.filter((it) => !it.isOptimal).map(dot), ...front.map(dot)];
  });
}

/** @type {(machines: any[]) => SVGElement} */
function stallPlot(machines) {
  const label = (it) => it.values.join(", ");
  const sorted = machines.toSorted((a, b) => a.cycles - b.cycles);
  const across = { ...nameScale(sorted), ticks: sorted.length > 8 ? [] : sorted.map((it) => [it, label(it)]) };
  const width = (0.8 * (PLOT.width - PLOT.left - PLOT.right)) / Math.max(sorted.length, 4);
  return plot(across, "machines, fastest first", numberScale([0, sorted.at(-1).cycles]), "cycles", (x, y) =>
    sorted.flatMap((it) => {
      const box = (from, to) => ({ x: x(it) - width / 2, width, y: y(to), height: y(from) - y(to) });
      const upTo = (cause) => cyclesOf(it.cost.slice(0, cause));
      const parts = CAUSES.map((_, cause) => shape("rect", { ...box(upTo(cause), upTo(cause + 1)), fill: CAUSE_COLOURS[cause] }));
      return [...parts, markOf("rect", it, { ...box(0, it.cycles), fill: "transparent" })];
    }),
  );
}

/** @type {(axes: any[]) => HTMLElement} */
function effectLists(axes) {
  const change = new Intl.NumberFormat("en-US", { style: "percent", signDisplay: "always", minimumFractionDigits: 1 }).format;
  const line = ([value, ratio], index) =>
    element("tr", {}, element("td", {}, value), element("td", { class: "number" }, index ? change(ratio - 1) : "baseline"));
  const list = (axis) => element("div", {}, element("b", {}, axis.name), element("table", {}, axis.ratios.map(line)));
  const title = element("h2", {}, "What each setting does ", element("span", { class: "faint" }, "to cycles, other things equal"));
  const varied = axes.filter((axis) => axis.ratios.length > 1);
  return element("div", {}, varied.length ? [title, element("div", { class: "effects" }, varied.map(list))] : []);
}

/** @type {(machines: any[], measured: any[]) => HTMLElement} */
function machineTable(machines, measured) {
  const most = measured.reduce((most, it) => Math.max(most, it.cycles), 1);
  const columns = [
    ...data.keys.map((name, key) => ({ name, isText: true, value: (it) => it.values[key] })),
    { name: "cycles", value: (it) => it.cycles },
    { name: "", value: (it) => it.cycles, show: (it) => it.cost && costBar(it.cost, most) },
    { name: "code bytes", value: (it) => it.codeBytes },
    { name: "register bits", value: (it) => it.registerBits },
    { name: "note", isText: true, value: (it) => it.reason ?? (it.isOptimal ? "Pareto front" : "") },
  ];
  return element("div", { id: "machines" }, sortableTable(columns, machines, (it) => choose(it.index)));
}

function draw() {
  const { machines, axes } = data.views[state.view];
  const measured = machines.filter((it) => it.cost);
  const series = [...new Set(machines.map((it) => it.steps[state.colour]))];
  const colourFor = (value) => SERIES_COLOURS[series.indexOf(value) % SERIES_COLOURS.length];
  const colourOf = (it) => colourFor(it.steps[state.colour]);
  const named = axes.length ? series.map((value) => [colourFor(value), `${axes[state.colour].name}=${value}`]) : [];
  const causes = CAUSES.flatMap((name, cause) => (measured.some((it) => it.cost[cause]) ? [[CAUSE_COLOURS[cause], name]] : []));
  const panel = (title, picture, entries) => element("div", {}, element("h2", {}, title), picture, legend(entries));
  const panels = () => [
    panel("Cycles", linePlot(measured, "cycles", "cycles", colourOf), named),
    panel("Pareto front", paretoPlot(measured, colourOf), named),
    panel("Stall causes", stallPlot(measured), causes),
    panel("Code size", linePlot(measured, "codeBytes", "bytes", colourOf), named),
  ];
  content.replaceChildren(
    effectLists(axes),
    element("div", { class: "plots" }, measured.length ? panels() : []),
    element("h2", {}, "Machines ", element("span", { class: "faint" }, `${measured.length} of ${machines.length} measured`)),
    machineTable(machines, measured),
  );
  choose(state.chosen);
}

/** @type {(label: string, field: string, names: string[]) => HTMLElement} */
function menu(label, field, names) {
  const onchange = (event) => {
    state[field] = event.target.selectedIndex;
    draw();
  };
  const select = element("select", { id: field, onchange }, names.map((name) => element("option", {}, name)));
  select.selectedIndex = state[field];
  return element("label", {}, `${label} `, select);
}

document.title = `Machines compared (${data.conditions ?? "none"})`;
const menus = [menu("Program", "view", data.views.map((view) => view.name))];
const axisNames = allAxes.map((axis) => axis.name);
if (allAxes.length > 1) menus.push(menu("Across", "across", axisNames), menu("Colour", "colour", axisNames));
document.body.append(element("h1", {}, document.title), element("div", { class: "controls" }, menus), readout, content);
if (data.views.length) draw();
