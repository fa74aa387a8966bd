/* Draws a timeline: stacked areas over axes, or one bar for samples that have no times. */
import { svgElement } from "../../view/flame_frames.js";
import { ticksIn } from "./times.js";

/** @typedef {import("./api.js").TimelineData} TimelineData */
/** @typedef {import("./state.js").Range} Range */
/** @typedef {{range: Range, covered: number, rates: number[]}} Step A rate for each series. */

export const PLOT = { left: 44, right: 12, top: 22, bottom: 20 };
const TICK_SPACING = 110;
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** @param {number} rate */
function formatRate(rate) {
  return COMPACT.format(rate);
}

/**
 * In order of time. A rate is for each covered second, and for a time it is a number of CPUs.
 * @param {TimelineData} data
 * @param {import("./api.js").Origin} origin
 * @returns {Step[]}
 */
export function stepsOf(data, origin) {
  const scale = origin.scale * (origin.nsPerUnit || 1e9);
  const steps = data.steps.map((step, i) => ({
    range: /** @type {Range} */ ([step.start_ns / 1e6, step.end_ns / 1e6]),
    covered: step.covered_ns / 1e6,
    rates: data.series.map(({ values }) => (values[i] * scale) / (step.covered_ns || Infinity)),
  }));
  return steps.sort((a, b) => a.range[0] - b.range[0]);
}

/** @param {number} most */
function gridStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  return power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) ?? 10);
}

/**
 * Steps that follow one another without a gap.
 * @param {Step[]} steps
 */
function runsOf(steps) {
  /** @type {Step[][]} */
  const runs = [];
  steps.forEach((step, i) => {
    if (!i || Math.abs(step.range[0] - steps[i - 1].range[1]) > 100) runs.push([]);
    runs[runs.length - 1].push(step);
  });
  return runs;
}

/** Places times and rates in a picture of this size. */
export class Chart {
  /**
   * @param {Step[]} steps
   * @param {Range} range
   * @param {number} width
   * @param {number} height
   */
  constructor(steps, range, width, height) {
    this.steps = steps;
    this.range = range;
    this.right = Math.max(width - PLOT.right, PLOT.left + 1);
    this.bottom = height - PLOT.bottom;
    const sums = steps.map(({ rates }) => rates.reduce((a, b) => a + b, 0));
    this.most = 1.04 * (sums.reduce((a, b) => Math.max(a, b), 0) || 1);
  }

  /** @param {number} ms */
  x(ms) {
    const share = (ms - this.range[0]) / (this.range[1] - this.range[0]);
    return PLOT.left + Math.min(Math.max(share, 0), 1) * (this.right - PLOT.left);
  }

  /** @param {number} x */
  timeAt(x) {
    const share = Math.min(Math.max((x - PLOT.left) / (this.right - PLOT.left), 0), 1);
    return this.range[0] + share * (this.range[1] - this.range[0]);
  }

  /** @param {number} rate */
  y(rate) {
    return this.bottom - (rate / this.most) * (this.bottom - PLOT.top);
  }

  /** @param {number} ms */
  stepAt(ms) {
    return this.steps.find(({ range }) => range[0] <= ms && ms <= range[1]);
  }

  /**
   * The steps whose middles lie in the range, or else the one under its middle.
   * @param {Range} range
   * @returns {Range | null}
   */
  snap([from, to]) {
    const inside = this.steps.filter(({ range: [a, b] }) => from <= (a + b) / 2 && a + b <= 2 * to);
    if (!inside.length) return this.stepAt((from + to) / 2)?.range ?? null;
    return [inside[0].range[0], inside[inside.length - 1].range[1]];
  }

  /** @param {string} caption */
  axes(caption) {
    const parts = [svgElement("text", { x: PLOT.left, y: PLOT.top - 8 }, caption)];
    const step = gridStep(this.most);
    for (let line = 0; line * step <= this.most; line++) {
      const y = Math.round(this.y(line * step)) + 0.5;
      const text = formatRate(line * step);
      parts.push(svgElement("line", { x1: PLOT.left, x2: this.right, y1: y, y2: y }));
      parts.push(svgElement("text", { class: "rate", x: PLOT.left - 8, y: y + 3.5 }, text));
    }
    for (const { ms, text } of ticksIn(this.range, (this.right - PLOT.left) / TICK_SPACING)) {
      const x = Math.round(this.x(ms)) + 0.5;
      if (x > this.right - 14) continue;
      parts.push(svgElement("line", { x1: x, x2: x, y1: this.bottom, y2: this.bottom + 4 }));
      parts.push(svgElement("text", { class: "time", x, y: this.bottom + 16 }, text));
    }
    return svgElement("g", { class: "axes" }, ...parts);
  }

  /** Times that were not sampled, which would otherwise look idle. */
  gaps() {
    const ends = runsOf(this.steps).flatMap((run) => [run[0].range[0], run[run.length - 1].range[1]]);
    const edges = [this.range[0], ...ends, this.range[1]].map((ms) => this.x(ms));
    const parts = [];
    for (let i = 0; i < edges.length; i += 2) {
      const [x, width] = [edges[i], edges[i + 1] - edges[i]];
      if (width < 2) continue;
      parts.push(svgElement("rect", { x, y: PLOT.top, width, height: this.bottom - PLOT.top }));
      const middle = { x: x + width / 2, y: (PLOT.top + this.bottom) / 2 };
      if (width > 90) parts.push(svgElement("text", middle, "not sampled"));
    }
    return svgElement("g", { class: "gaps" }, ...parts);
  }

  /**
   * The top of the first `count` series, from left to right.
   * @param {Step[]} run
   * @param {number} count
   */
  outline(run, count) {
    return run.flatMap(({ range, rates }) => {
      const y = this.y(rates.slice(0, count).reduce((a, b) => a + b, 0)).toFixed(1);
      return range.map((ms) => `${this.x(ms).toFixed(1)},${y}`);
    });
  }

  /** @param {string[]} colours A class for each series. */
  areas(colours) {
    const runs = runsOf(this.steps);
    const paths = colours.map((colour, i) => {
      const shapes = runs.map(
        (run) => `M${this.outline(run, i + 1).join(" ")} ${this.outline(run, i).reverse().join(" ")}z`,
      );
      return svgElement("path", { class: colour, d: shapes.join("") });
    });
    return svgElement("g", { class: "areas" }, ...paths);
  }
}

/**
 * @param {TimelineData["series"]} series
 * @param {string[]} colours
 */
export function shareBar(series, colours) {
  const whole = series.reduce((sum, { total }) => sum + total, 0);
  let x = 0;
  const parts = series.map(({ total }, i) => {
    const width = (100 * total) / whole;
    x += width;
    const place = { x: `${x - width}%`, width: `${width}%`, height: "100%" };
    return svgElement("rect", { class: colours[i], ...place });
  });
  return svgElement("g", { class: "areas" }, ...parts);
}
