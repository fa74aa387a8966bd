/* The function table, which builds only the rows in sight, and one function's callers and callees. */
import { svgElement } from "../../view/flame_frames.js";
import { html } from "../../view/flame_page.js";
import { formatAmounts, formatGrowth, formatNumber, formatShare } from "../../view/flame_text.js";
import { change } from "./state.js";
import { button, icon } from "./widgets.js";

/** @typedef {import("./functions.js").Row} Row */
/** @typedef {import("./functions.js").Weight} Weight */
/** @typedef {{key: string, title: string, of: "self" | "total", part: "amount" | "before" | "change"}} Column */

const ROW_PIXELS = 26;
const SPARE_ROWS = 8;
const MOST_NEIGHBOURS = 200;

/** @type {Column[]} */
const PLAIN = [
  { key: "self", title: "Self", of: "self", part: "amount" },
  { key: "total", title: "Total", of: "total", part: "amount" },
];
/** @type {Column[]} */
const COMPARED = [
  { key: "self-before", title: "Self before", of: "self", part: "before" },
  { key: "self-after", title: "Self after", of: "self", part: "amount" },
  { key: "self", title: "Self change", of: "self", part: "change" },
  { key: "total-before", title: "Total before", of: "total", part: "before" },
  { key: "total-after", title: "Total after", of: "total", part: "amount" },
  { key: "total", title: "Total change", of: "total", part: "change" },
];

/**
 * @param {Weight} weight
 * @param {Column["part"]} part
 */
function partOf(weight, part) {
  if (part !== "change") return weight[part];
  // Equal counts differ this little when the ranges' covered times do.
  const difference = weight.amount - weight.before;
  return Math.abs(difference) < 0.0005 * weight.before ? 0 : difference;
}

/** @param {Row} row */
function nameCell(row) {
  const dot = svgElement("circle", { class: row.kind, cx: 4, cy: 4, r: 4 });
  const parts = [svgElement("svg", { width: 8, height: 8 }, dot), html("span", {}, row.name)];
  return html("div", { class: "name", role: "cell", title: row.name }, ...parts);
}

export class Table {
  /** @param {import("./functions.js").Functions} functions */
  constructor(functions) {
    this.functions = functions;
    this.columns = functions.comparing ? COMPARED : PLAIN;
    this.order = "";
    /** @type {RegExp | null} */
    this.pattern = null;
    this.sorted = functions.weighty;
    this.listed = functions.weighty;
    /** @type {Row | undefined} */
    this.chosen = undefined;

    this.head = html("div", { class: "row head", role: "row" });
    this.body = html("div", { class: "body", role: "rowgroup" });
    const attributes = { id: "functions", class: "rows", role: "table", tabindex: "0" };
    this.scroller = html("div", { ...attributes, "aria-label": "Functions" }, this.head, this.body);
    this.calls = html("div", { id: "calls", class: "calls", hidden: "" });
    this.element = html("div", { class: "functions" }, this.scroller, this.calls);
    this.element.classList.toggle("compared", functions.comparing);

    this.scroller.addEventListener("scroll", () => this.drawRows());
    this.scroller.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.drawRows()).observe(this.scroller);
  }

  /** @param {number} amount */
  format(amount) {
    return formatAmounts(amount, this.functions.tree).at(-1) ?? `${amount.toFixed(2)}%`;
  }

  /**
   * @param {Weight} weight
   * @param {Column["part"]} part
   * @param {number} whole
   */
  cell(weight, part, whole) {
    const value = partOf(weight, part);
    const cell = html("div", { class: `figure ${part}`, role: "cell" });
    if (!value) {
      cell.append(html("small", {}, "–"));
    } else if (part === "change") {
      const text = (value < 0 ? "−" : "+") + this.format(Math.abs(value));
      cell.append(text, html("small", {}, formatGrowth(weight.before, weight.amount)));
      cell.classList.add(weight.noise ? "noise" : value > 0 ? "grew" : "shrank");
      cell.title = weight.noise ? "Within sampling noise" : "";
    } else if (this.functions.comparing) {
      cell.append(this.format(value));
    } else {
      const text = this.format(value).replace(/ samples$/, "");
      cell.append(text, html("small", {}, formatShare(value / whole, 1)));
      cell.classList.add("share");
      cell.style.setProperty("--share", String(value / whole));
    }
    return cell;
  }

  /** @param {string} order A column's key or "name", after a minus for the other direction. */
  sort(order) {
    if (order === this.order) return;
    this.order = order;
    const flipped = order.startsWith("-");
    const wanted = order.slice(Number(flipped));
    const keys = ["name", ...this.columns.map((each) => each.key)];
    const key = keys.includes(wanted) ? wanted : "self";
    const column = this.columns.find((each) => each.key === key);
    const size = (/** @type {Row} */ row) =>
      column ? Math.abs(partOf(row[column.of], column.part)) : 0;
    /** @type {(a: Row, b: Row) => number} */
    const compare = column
      ? (a, b) => size(b) - size(a)
      : (a, b) => Number(a.name > b.name) - Number(a.name < b.name);
    this.sorted = [...this.functions.weighty].sort(flipped ? (a, b) => compare(b, a) : compare);

    const name = { key: "name", title: "Function", part: "name" };
    const cells = [name, ...this.columns].map((each) => {
      const sort = each.key === key && !flipped ? `-${key}` : each.key;
      const heading = button({}, () => change({ sort }, "replaceState"), each.title);
      const cell = html("div", { class: each.part, role: "columnheader" }, heading);
      if (each.key === key) cell.ariaSort = flipped === !column ? "descending" : "ascending";
      return cell;
    });
    this.head.replaceChildren(...cells);
    this.list();
  }

  /** @param {RegExp | null} pattern */
  narrow(pattern) {
    if (String(pattern) === String(this.pattern)) return;
    this.pattern = pattern;
    this.list();
  }

  list() {
    const { pattern } = this;
    this.listed = pattern ? this.sorted.filter(({ name }) => pattern.test(name)) : this.sorted;
    this.scroller.ariaRowCount = String(this.listed.length + 1);
    this.body.style.height = `${this.listed.length * ROW_PIXELS}px`;
    this.scroller.scrollTop = 0;
    this.drawRows();
  }

  drawRows() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS, 0);
    const last = Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS;
    const rows = this.listed.slice(first, last).map((row) => {
      const cells = this.columns.map(({ of, part }) =>
        this.cell(row[of], part, this.functions.whole),
      );
      const line = html("div", { class: "row", role: "row" }, nameCell(row), ...cells);
      line.classList.toggle("chosen", row === this.chosen);
      line.addEventListener("click", () => change({ fn: row === this.chosen ? null : row.name }));
      return line;
    });
    this.body.style.paddingTop = `${first * ROW_PIXELS}px`;
    this.body.replaceChildren(...rows);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const index = (this.chosen ? this.listed.indexOf(this.chosen) : -1) + step;
    if (!this.listed[index]) return;
    change({ fn: this.listed[index].name }, "replaceState");
    const top = index * ROW_PIXELS;
    const least = top + ROW_PIXELS + this.head.offsetHeight - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, least), top);
  }

  /**
   * @param {Row} row
   * @param {"callers" | "callees"} which
   */
  neighbourList(row, which) {
    const found = this.functions.neighbours(row, which);
    const part = this.functions.comparing ? "change" : "amount";
    const whole = row.total.amount || this.functions.whole;
    const lines = found.slice(0, MOST_NEIGHBOURS).map((call) => {
      const cells = [nameCell(call.row), this.cell(call, part, whole)];
      return button({ class: "row" }, () => change({ fn: call.row.name }), ...cells);
    });
    const rest = found.length - lines.length;
    const remark = rest ? `and ${formatNumber(rest)} more` : found.length ? "" : "none";
    const title = html("h3", {}, which === "callers" ? "Callers" : "Callees");
    return html("div", { id: which }, title, ...lines, html("small", {}, remark));
  }

  /** @param {Row | undefined} row */
  choose(row) {
    if (row === this.chosen) return;
    this.chosen = row;
    this.calls.hidden = !row;
    this.drawRows();
    if (!row) return;
    const close = button({ "aria-label": "Close" }, () => change({ fn: null }), icon("close"));
    this.calls.replaceChildren(
      html("div", { class: "subject" }, nameCell(row), close),
      html(
        "div",
        { class: "lists" },
        this.neighbourList(row, "callers"),
        this.neighbourList(row, "callees"),
      ),
    );
  }
}
