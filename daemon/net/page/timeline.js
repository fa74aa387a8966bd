/* The timeline's card: the chart with its legend and tooltip, and the controls for its ranges. */
import { svgElement } from "../../view/flame_frames.js";
import { html } from "../../view/flame_page.js";
import { formatAmounts, formatShare } from "../../view/flame_text.js";
import { Brush } from "./brush.js";
import { Chart, PLOT, shareBar, stepsOf } from "./chart.js";
import { Filters, labelName } from "./filters.js";
import { State, change, rangeText, toggleFilter } from "./state.js";
import { formatLength, formatRange } from "./times.js";
import { Choice, button, icon } from "./widgets.js";

/** @typedef {import("./api.js").Origin} Origin */
/** @typedef {import("./api.js").Group} Group */
/** @typedef {import("./state.js").Range} Range */

const GROUPINGS = ["service", "unit", "container", "pod", "comm", "pid", "thread", "exe"];
const COLOUR_COUNT = 10;
const RATES = new Intl.NumberFormat("en-US", { minimumFractionDigits: 3 });

/** @param {Group} group */
function nameOf(group) {
  return group.label ? group.value : "other";
}

export class Timeline {
  constructor() {
    /** @type {{origin: Origin, data: import("./api.js").TimelineData, range: Range | null} | null} */
    this.shown = null;
    /** @type {string[]} Who has each colour, so that a service keeps its own. */
    this.owners = Array(COLOUR_COUNT).fill("");
    /** @type {string[]} */
    this.colours = [];

    this.filters = new Filters((weight) => this.formatWeight(weight));
    this.grouping = html("select", { id: "by", "aria-label": "Stack by" });
    for (const value of GROUPINGS) {
      this.grouping.append(html("option", { value }, `By ${labelName(value)}`));
    }
    this.grouping.addEventListener("change", () => change({ by: this.grouping.value }));
    this.sides = new Choice("A drag sets", { before: "Before", range: "After" }, (side) => {
      this.brush.side = side === "before" ? side : "range";
      this.sides.show(side);
    });
    this.hint = html("span", { class: "hint" });
    this.zoom = button({ id: "zoom" }, () => this.zoomIn(), icon("zoom"), "Zoom to range");

    this.picture = svgElement("svg", { id: "chart", role: "img", "aria-label": "Timeline" });
    this.brush = new Brush(this.picture, (side, range) => this.onChoice(side, range));
    this.cursor = svgElement("rect", { class: "cursor", y: PLOT.top });
    this.tip = html("div", { class: "tip", hidden: "" });
    this.plot = html("div", { class: "plot" }, this.picture, this.tip);
    this.legend = html("div", { id: "services", class: "services" });
    const controls = [this.hint, this.sides.element, this.zoom, this.grouping];
    this.element = html(
      "section",
      { class: "card timeline" },
      html("div", { class: "controls" }, this.filters.element, ...controls),
      html("div", { class: "chart" }, this.plot, this.legend),
    );

    this.picture.addEventListener("pointermove", (event) => this.hover(this.brush.xOf(event)));
    this.picture.addEventListener("pointerleave", () => this.hover(-1));
    new ResizeObserver(() => this.draw()).observe(this.plot);
  }

  /** @param {number} weight */
  formatWeight(weight) {
    if (!this.shown) return "";
    const { origin } = this.shown;
    return formatAmounts(weight * origin.scale, { ...origin, perSecond: false }).at(-1) ?? "";
  }

  /**
   * Choosing a range fixes the window too, so that the URL shows the same tomorrow.
   * @param {Record<string, string | null>} changes
   */
  changeRanges(changes) {
    const fixed = this.shown?.range;
    if (fixed) change({ last: null, window: rangeText(fixed), ...changes });
  }

  /**
   * @param {import("./brush.js").Side} side
   * @param {Range | null} range
   */
  onChoice(side, range) {
    if (range) this.changeRanges({ [side]: rangeText(range) });
    else if (!new State().comparing) change({ range: null });
  }

  zoomIn() {
    const range = new State().range("range");
    if (range) change({ last: null, window: rangeText(range), range: null });
  }

  /** Compares the range with the time next to it, or without one the window's halves. */
  toggleComparison() {
    const state = new State();
    const { chart } = this.brush;
    if (state.comparing || !chart?.steps.length) return change({ before: null, w: null });
    const [first, last] = [chart.steps[0].range[0], chart.steps[chart.steps.length - 1].range[1]];
    const after = chart.snap(state.range("range") ?? [(first + last) / 2, last]);
    if (!after) return;
    const [from, to] = after;
    const before = chart.snap(from - first > 1 ? [2 * from - to, from] : [to, 2 * to - from]);
    this.changeRanges({ range: rangeText(after), before: rangeText(before ?? after) });
  }

  /** @param {Group[]} series */
  assignColours(series) {
    const names = series.map(({ label, value }) => label && `${label}=${value}`);
    this.colours = names.map((name) => {
      if (!name) return "rest";
      if (!this.owners.includes(name)) {
        const unused = this.owners.indexOf("");
        const idle = this.owners.findIndex((owner) => !names.includes(owner));
        this.owners[unused < 0 ? idle : unused] = name;
      }
      return `c${this.owners.indexOf(name)}`;
    });
  }

  /**
   * @param {Origin} origin
   * @param {import("./api.js").TimelineData} data
   * @param {Range | null} range
   */
  show(origin, data, range) {
    this.shown = { origin, data, range };
    this.filters.known = data.labels;
    this.element.classList.toggle("timeless", !range);
    // Another tool's file may have neither times nor labels.
    this.element.hidden = !range && !data.labels.length && !this.filters.active.length;
    this.assignColours(data.series);
    this.listServices();
    this.draw();
  }

  /** With their shares of the chosen range, or else of the window. */
  listServices() {
    if (!this.shown) return;
    const { steps, series } = this.shown.data;
    const { range } = this.brush.ranges;
    const chosen = steps.map((step) => {
      const middle = (step.start_ns + step.end_ns) / 2e6;
      return Number(range && range[0] <= middle && middle < range[1]);
    });
    const weights = series.map(({ total, values }) =>
      range ? values.reduce((sum, value, i) => sum + value * chosen[i], 0) : total,
    );
    const whole = weights.reduce((a, b) => a + b, 0);
    const entries = series.map((group, i) => {
      const title = `${labelName(group.label)} ${nameOf(group)}: ${this.formatWeight(weights[i])}`;
      const entry = button(
        { title: title.trim() },
        () => toggleFilter(group),
        html("i", { class: `swatch ${this.colours[i]}` }),
        html("span", {}, nameOf(group)),
        html("small", {}, formatShare(weights[i] / whole, 1)),
      );
      entry.disabled = !group.label;
      return entry;
    });
    this.legend.replaceChildren(...entries);
  }

  /**
   * @param {Origin} origin
   * @param {State} state
   */
  showState(origin, state) {
    const { comparing } = state;
    const range = state.range("range");
    this.filters.show(state.filters);
    this.grouping.value = state.fields.get("by") ?? GROUPINGS[0];
    this.zoom.hidden = !range || comparing;
    this.sides.element.hidden = !comparing;
    if (!comparing) this.brush.side = "range";
    this.sides.show(this.brush.side);
    if (!origin.hasTimes) this.hint.textContent = "For a timeline, record with --sample-times";
    else if (comparing) this.hint.textContent = "A drag sets";
    else this.hint.textContent = range ? formatRange(range) : "Drag to choose a range";
    this.brush.ranges = { range, before: state.range("before") };
    this.brush.draw();
    this.listServices();
  }

  draw() {
    if (!this.shown) return;
    const { origin, data, range } = this.shown;
    if (!range) return this.picture.replaceChildren(shareBar(data.series, this.colours));

    const { clientWidth, clientHeight } = this.plot;
    const chart = new Chart(stepsOf(data, origin), range, clientWidth, clientHeight);
    const perSecond = origin.nsPerUnit ? `${origin.quantity} seconds` : origin.unit;
    const axes = chart.axes(origin.quantity === "cpu" ? "CPUs busy" : `${perSecond} a second`);
    const layers = [axes, chart.gaps(), chart.areas(this.colours), this.cursor, this.brush.element];
    this.picture.replaceChildren(...layers);
    this.brush.chart = chart;
    this.brush.draw();
    this.hover(-1);
  }

  /** @param {number} x */
  hover(x) {
    const { chart, drag } = this.brush;
    const step = x >= PLOT.left && !drag?.now && chart?.stepAt(chart.timeAt(x));
    this.tip.hidden = !step;
    this.cursor.setAttribute("width", "0");
    if (!step || !chart || !this.shown) return;

    const [left, right] = step.range.map((ms) => chart.x(ms));
    this.cursor.setAttribute("x", String(left));
    this.cursor.setAttribute("width", String(right - left));
    this.cursor.setAttribute("height", String(chart.bottom - PLOT.top));

    /** @type {(rate: number, ...name: (Node | string)[]) => HTMLElement} */
    const row = (rate, ...name) =>
      html("tr", {}, html("td", {}, ...name), html("td", {}, RATES.format(rate)));
    const rows = this.shown.data.series.flatMap((group, i) => {
      const swatch = html("i", { class: `swatch ${this.colours[i]}` });
      return step.rates[i] ? [row(step.rates[i], swatch, nameOf(group))] : [];
    });
    const total = step.rates.reduce((a, b) => a + b, 0);
    const partly = step.covered < 0.95 * (step.range[1] - step.range[0]);
    const covered = partly ? `, ${formatLength(step.covered)} covered` : "";
    this.tip.replaceChildren(
      html("b", {}, formatRange(step.range) + covered),
      html("table", {}, ...rows, row(total, "total")),
    );
    this.tip.style.left = "0";
    const width = this.tip.offsetWidth;
    const fits = x + 16 + width < chart.right;
    this.tip.style.left = `${Math.max(fits ? x + 16 : x - 16 - width, 0)}px`;
  }
}
