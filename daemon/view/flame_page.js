/* The interactive flame graph: zoom, search and details, with the view kept in the URL. */
import { Frames, svgElement } from "./flame_frames.js";
import { formatAmounts, formatGrowth, formatMatch, formatShare } from "./flame_text.js";

/** @typedef {import("./flame_tree.js").Tree} Tree */
/** @typedef {{title: string, facts: string[], legend: {classes: string, text: string}[]}} Heading */

const HINTS = "Click to zoom · Ctrl-click to find · / to search · Esc to reset";
const WIDTHS = ["both", "before", "after"];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} text */
export function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * Case matters once the query has a capital. What is no regular expression is taken literally.
 * @param {string} query
 */
export function compileQuery(query) {
  const flags = /[A-Z]/.test(query.replace(/\\./g, "")) ? "" : "i";
  try {
    return new RegExp(query, flags);
  } catch {
    return new RegExp(escapePattern(query), flags);
  }
}

/** @param {Heading} heading */
function legendOf(heading) {
  const keys = heading.legend.map(({ classes, text }) => {
    const dot = svgElement("circle", { class: classes, cx: 5, cy: 5, r: 5 });
    return html("span", {}, svgElement("svg", { width: 10, height: 10 }, dot), text);
  });
  return html("div", { class: "legend" }, ...keys);
}

export class Page {
  /**
   * @param {Tree} tree
   * @param {Heading} heading
   */
  constructor(tree, heading) {
    this.tree = tree;
    this.frames = new Frames(tree);
    this.zoom = 0;
    this.drawnWidth = 0;
    this.shownMatch = -1;
    /** @type {Element | null} */
    this.hovered = null;
    // An empty title nearer the pointer keeps the browser's own tooltip from covering ours.
    this.blankTitle = svgElement("title");

    const label = "Search (regular expression)";
    this.search = html("input", { id: "search", placeholder: label, "aria-label": label });
    this.search.spellcheck = false;
    this.matched = html("output", { id: "matched" });
    this.reset = html("button", { id: "reset" }, "Reset zoom");
    this.widths = html("select", { id: "widths", "aria-label": "Widths" });
    this.widths.append(...WIDTHS.map((value) => html("option", { value }, `Widths: ${value}`)));
    this.widths.hidden = tree.data.sides.length === 1;
    this.stage = html("div", { class: tree.data.inverted ? "stage inverted" : "stage" });
    this.stage.append(this.frames.element);
    this.tip = html("div", { id: "details", class: "tip", hidden: "" });

    const facts = heading.facts.map((line) => html("p", {}, line));
    const finder = html("label", { class: "finder" }, this.search, this.matched);
    this.element = html(
      "div",
      { class: "page" },
      html(
        "header",
        {},
        html("hgroup", {}, html("h1", { id: "title" }, heading.title), ...facts),
        html("div", { class: "tools" }, finder, this.widths, this.reset),
      ),
      this.stage,
      html("footer", {}, legendOf(heading), html("span", { class: "hints" }, HINTS)),
      this.tip,
    );
  }

  /**
   * Call once the element is in the document.
   * @param {AbortSignal} [signal] Ends the page's hold on the window.
   */
  start(signal) {
    this.search.addEventListener("input", () => this.find(this.search.value));
    this.reset.addEventListener("click", () => this.zoomTo(0));
    this.widths.addEventListener("change", () => this.zoomTo(this.zoom));
    this.stage.addEventListener("click", (event) => this.onClick(event));
    this.stage.addEventListener("mousemove", (event) => this.onMove(event));
    this.stage.addEventListener("mouseleave", () => this.hover(null));
    window.addEventListener("keydown", (event) => this.onKey(event), { signal });
    window.addEventListener("hashchange", () => this.readUrl(), { signal });
    this.readUrl();
    this.frames.matches()[0]?.scrollIntoView({ block: "nearest" });
    const observer = new ResizeObserver(() => this.width() !== this.drawnWidth && this.draw());
    observer.observe(this.stage);
    signal?.addEventListener("abort", () => observer.disconnect());
  }

  width() {
    return this.tree.data.width || this.stage.clientWidth;
  }

  draw() {
    const { sides, inverted } = this.tree.data;
    const chosen = this.widths.selectedIndex;
    const shown = chosen > 0 && sides.length > 1 ? [sides[chosen - 1]] : sides;
    while (this.zoom && !shown.some((side) => side.values[this.zoom])) {
      this.zoom = this.tree.parent[this.zoom];
    }
    this.hover(null);
    this.drawnWidth = this.width();
    const y = this.frames.draw(this.zoom, shown, this.drawnWidth);
    // Leaves most of the window to what the zoomed frame calls.
    this.stage.scrollTop = y - this.stage.clientHeight * (inverted ? 0.2 : 0.8);
    this.reset.disabled = !this.zoom;
    this.highlight();
  }

  query() {
    return this.search.value;
  }

  highlight() {
    const query = this.query();
    const matches = query ? this.tree.match(compileQuery(query)) : null;
    this.frames.highlight(matches);
    const shares = matches
      ? this.tree.data.sides.map((side) => formatMatch(this.tree.matchedShare(matches, side)))
      : [];
    this.matched.textContent = matches && `Matched: ${shares.map((s) => s.text).join(" → ")}`;
    this.matched.title = shares.map((share) => share.range).join(" → ");
  }

  /** @param {number} node */
  zoomTo(node) {
    this.zoom = node;
    this.draw();
    this.writeUrl("pushState");
  }

  /** @param {string} query */
  find(query) {
    this.search.value = query;
    this.highlight();
    this.writeUrl("replaceState");
    this.shownMatch = -1;
    this.frames.matches()[0]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} step */
  showNextMatch(step) {
    const matches = this.frames.matches();
    this.shownMatch = (this.shownMatch + step + matches.length) % matches.length || 0;
    const frame = matches[this.shownMatch];
    const node = this.frames.nodes.get(frame);
    if (node === undefined) return;
    frame.scrollIntoView({ block: "center" });
    this.hover({ frame, node });
    const { left, top } = frame.getBoundingClientRect();
    this.placeTip(left, top + 4);
  }

  /**
   * The zoom is a path of names, so that a link also works on a later profile.
   * @param {"pushState" | "replaceState"} method
   */
  writeUrl(method) {
    const view = new URLSearchParams(location.hash.slice(1));
    for (const key of ["z", "s", "w"]) view.delete(key);
    for (const node of this.tree.path(this.zoom)) view.append("z", this.tree.describe(node).name);
    if (this.search.value) view.set("s", this.search.value);
    if (this.widths.selectedIndex > 0) view.set("w", this.widths.value);
    const url = new URL(location.href);
    url.hash = view.toString();
    url.searchParams.delete("s");
    try {
      if (url.href !== location.href) history[method](null, "", url);
    } catch {
      // A sandboxed frame has no history, and the graph works without.
    }
  }

  readUrl() {
    const view = new URLSearchParams(location.hash.slice(1));
    this.zoom = this.tree.follow(view.getAll("z"));
    this.search.value = view.get("s") ?? new URLSearchParams(location.search).get("s") ?? "";
    this.widths.selectedIndex = Math.max(WIDTHS.indexOf(view.get("w") ?? ""), 0);
    this.draw();
  }

  /**
   * @param {Event} event
   * @returns {{frame: Element, node: number} | null}
   */
  frameAt(event) {
    const frame = event.target instanceof Element ? event.target.closest("g") : null;
    const node = frame ? this.frames.nodes.get(frame) : undefined;
    return frame && node !== undefined ? { frame, node } : null;
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const hit = this.frameAt(event);
    if (!hit) return;
    if (event.ctrlKey || event.metaKey) {
      this.find(`^${escapePattern(this.tree.describe(hit.node).name)}$`);
    } else {
      this.zoomTo(hit.node);
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const typing = event.target === this.search;
    if (event.key === "f" ? event.ctrlKey || event.metaKey : event.key === "/" && !typing) {
      event.preventDefault();
      this.search.focus();
      this.search.select();
    } else if (event.key === "Enter" && typing) {
      this.showNextMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "Escape") {
      this.search.blur();
      if (this.search.value) this.find("");
      else this.zoomTo(0);
    }
  }

  /** @param {MouseEvent} event */
  onMove(event) {
    const hit = this.frameAt(event);
    if ((hit?.frame ?? null) !== this.hovered) this.hover(hit);
    if (hit) this.placeTip(event.clientX, event.clientY);
  }

  /**
   * @param {number} clientX
   * @param {number} clientY
   */
  placeTip(clientX, clientY) {
    const room = this.element.getBoundingClientRect();
    const { style } = this.tip;
    style.left = "0";
    const left = Math.min(clientX - room.left + 12, room.width - this.tip.offsetWidth - 8);
    const y = clientY - room.top;
    const fitsBelow = y + 20 + this.tip.offsetHeight < room.height;
    style.left = `${Math.max(left, 0)}px`;
    style.top = `${fitsBelow ? y + 20 : y - 14 - this.tip.offsetHeight}px`;
  }

  /** @param {{frame: Element, node: number} | null} hit */
  hover(hit) {
    this.hovered?.classList.remove("hovered");
    this.blankTitle.remove();
    this.hovered = hit?.frame ?? null;
    this.tip.hidden = !hit;
    if (!hit) return;

    hit.frame.classList.add("hovered");
    hit.frame.querySelector("rect")?.append(this.blankTitle);
    const rows = this.details(hit.node).map((cells) =>
      html("tr", {}, ...cells.map((cell) => html("td", {}, cell))),
    );
    const name = html("strong", {}, this.tree.describe(hit.node).name);
    this.tip.replaceChildren(name, html("table", {}, ...rows));
  }

  /** @param {number} node */
  details(node) {
    const { tree } = this;
    const { sides, changes, reverse, offCpu } = tree.data;
    /** @type {(label: string, amount: number, whole: number) => string[]} */
    const row = (label, amount, whole) => [
      label,
      ...formatAmounts(amount, tree.data),
      formatShare(amount / whole),
    ];
    const [amounts, wholes] = [node, 0].map((n) => sides.map((side) => tree.amount(n, side)));

    if (changes) {
      const noise = changes[node].startsWith("same") && amounts[0] !== amounts[1];
      return [
        row("Before", amounts[0], wholes[0]),
        row("After", amounts[1], wholes[1]),
        ["Change", formatGrowth(amounts[0], amounts[1]), noise ? "within noise" : ""],
      ];
    }
    const rows = [row("Total", amounts[0], wholes[0])];
    if (!tree.isCut(node) && !reverse) {
      rows.push(row("Self", tree.selfAmount(node, sides[0]), wholes[0]));
    }
    const blanks = formatAmounts(0, tree.data).map(() => "");
    if (offCpu) rows.push(["Off CPU, of its total", ...blanks, `${offCpu[node]}%`]);
    if (tree.depth[node] > tree.depth[this.zoom] && this.zoom) {
      const share = formatShare(amounts[0] / tree.amount(this.zoom, sides[0]));
      rows.push(["Of the zoom", ...blanks, share]);
    }
    return rows;
  }
}
