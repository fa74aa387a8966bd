/* The selected ranges on a timeline: drawing them, and dragging new ones, their edges or their tabs. */
import { svgElement } from "../../view/flame_frames.js";
import { PLOT } from "./chart.js";
import { formatLength } from "./times.js";

/** @typedef {import("./state.js").Range} Range */
/** @typedef {import("./chart.js").Chart} Chart */
/** @typedef {"range" | "before"} Side Named as in the URL. */

const CLICK_PIXELS = 4;
const GRIP_PIXELS = 10;
const TAB_CHARACTER_WIDTH = 6.8;

export class Brush {
  /**
   * @param {SVGElement} surface
   * @param {(side: Side, range: Range | null) => void} onChoice A click gives null.
   */
  constructor(surface, onChoice) {
    this.surface = surface;
    this.onChoice = onChoice;
    this.element = svgElement("g");
    /** @type {Chart | null} */
    this.chart = null;
    /** @type {Record<Side, Range | null>} */
    this.ranges = { before: null, range: null };
    /** @type {Side} Which one a new drag sets. */
    this.side = "range";
    /** @type {{side: Side, x: number, reach: (ms: number) => Range, now?: Range} | null} */
    this.drag = null;

    surface.addEventListener("pointerdown", (event) => this.onDown(event));
    surface.addEventListener("pointermove", (event) => this.onMove(event));
    surface.addEventListener("pointerup", () => this.onUp());
    surface.addEventListener("pointercancel", () => {
      this.drag = null;
      this.draw();
    });
  }

  /** @param {MouseEvent} event */
  xOf(event) {
    return event.clientX - this.surface.getBoundingClientRect().left;
  }

  /** @param {PointerEvent} event */
  onDown(event) {
    if (event.button || !this.chart || !(event.target instanceof SVGElement)) return;
    this.surface.setPointerCapture(event.pointerId);
    const x = this.xOf(event);
    const start = this.chart.timeAt(x);
    const { grip, side: gripped } = event.target.dataset;
    const fresh = event.shiftKey && this.ranges.range ? "before" : this.side;
    const side = /** @type {Side} */ (gripped ?? fresh);
    const [from, to] = this.ranges[side] ?? [start, start];
    const [first, last] = this.chart.range;

    const anchor = grip === "start" ? to : grip === "end" ? from : start;
    /** @type {(ms: number) => Range} */
    const stretch = (ms) => [Math.min(anchor, ms), Math.max(anchor, ms)];
    /** @type {(ms: number) => Range} */
    const slide = (ms) => {
      const shift = Math.min(Math.max(ms - start, first - from), last - to);
      return [from + shift, to + shift];
    };
    this.drag = { side, x, reach: grip === "tab" ? slide : stretch };
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const { drag, chart } = this;
    if (!drag || !chart) return;
    const x = this.xOf(event);
    if (!drag.now && Math.abs(x - drag.x) < CLICK_PIXELS) return;
    drag.now = drag.reach(chart.timeAt(x));
    this.draw();
  }

  onUp() {
    const { drag, chart } = this;
    this.drag = null;
    this.draw();
    const range = drag?.now ? chart?.snap(drag.now) : null;
    if (drag && (range || !drag.now)) this.onChoice(drag.side, range ?? null);
  }

  /**
   * @param {Chart} chart
   * @param {Side} side
   * @param {Range} range
   * @param {string} name
   */
  band(chart, side, range, name) {
    const [left, right] = range.map((ms) => chart.x(ms));
    const tall = { y: PLOT.top, height: chart.bottom - PLOT.top };
    const text = `${name} ${formatLength(range[1] - range[0])}`.trim();
    const width = text.length * TAB_CHARACTER_WIDTH + 12;
    const middle = Math.min((left + right) / 2, chart.right - width / 2);
    /** @type {(grip: string, place: Record<string, number>) => SVGElement} */
    const handle = (grip, place) =>
      svgElement("rect", { ...place, "data-grip": grip, "data-side": side });
    return svgElement(
      "g",
      { class: `band ${name.toLowerCase()}` },
      svgElement("rect", { class: "frame", x: left, width: right - left, ...tall }),
      handle("start", { x: left - GRIP_PIXELS / 2, width: GRIP_PIXELS, ...tall }),
      handle("end", { x: right - GRIP_PIXELS / 2, width: GRIP_PIXELS, ...tall }),
      handle("tab", { x: middle - width / 2, y: PLOT.top - 18, width, height: 17, rx: 4 }),
      svgElement("text", { x: middle, y: PLOT.top - 5.5 }, text),
    );
  }

  draw() {
    const { chart, drag } = this;
    const ranges = { ...this.ranges };
    if (drag?.now) ranges[drag.side] = drag.now;
    const { before, range } = ranges;
    this.element.replaceChildren();
    if (!chart || !range) return;

    const chosen = before ? [before, range].sort((a, b) => a[0] - b[0]) : [range];
    let x = PLOT.left;
    for (const [from, to] of [...chosen, [Infinity, Infinity]]) {
      const place = { x, y: PLOT.top, width: chart.x(from) - x, height: chart.bottom - PLOT.top };
      if (place.width > 0) this.element.append(svgElement("rect", { class: "veil", ...place }));
      x = Math.max(x, chart.x(to));
    }
    if (before) this.element.append(this.band(chart, "before", before, "Before"));
    this.element.append(this.band(chart, "range", range, before ? "After" : ""));
  }
}
