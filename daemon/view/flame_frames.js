/* Draws the frames of one view of a tree, as flamegraph.c draws the first. */
import { fitLabel, formatGrowth, formatNumber, formatShare } from "./flame_text.js";

/** @typedef {import("./flame_tree.js").Tree} Tree */
/** @typedef {import("./flame_tree.js").Side} Side */
/** @typedef {{node: number, x: number, width: number}} Box */

export const MARGIN = 16;
export const ROW_HEIGHT = 18;
const BASELINE = 12.5;
const LABEL_PADDING = 4;
const CHARACTER_WIDTH = 6.65;
const SHARE_COLUMNS = 7;
const SHADE_COUNT = 4;
const UTF8 = new TextEncoder();

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
  element.append(...children);
  return element;
}

/** @param {string} name */
function shadeOf(name) {
  let hash = 2166136261;
  for (const byte of UTF8.encode(name)) hash = Math.imul(hash ^ byte, 16777619);
  return (hash >>> 16) % SHADE_COUNT;
}

export class Frames {
  /** @param {Tree} tree */
  constructor(tree) {
    this.tree = tree;
    this.group = svgElement("g", { id: "frames", class: "frames" });
    this.element = svgElement("svg", {}, this.group);
    /** @type {Map<Element, number>} */
    this.nodes = new Map();
    /** @type {Map<number, string>} */
    this.colours = new Map();
  }

  /**
   * The boxes of the zoomed node's ancestors, of itself and of its descendants that are wide enough.
   * @param {number} zoom
   * @param {Side[]} sides Those that make up a frame's width.
   * @param {number} width
   */
  layOut(zoom, sides, width) {
    const { tree } = this;
    const weigh = (/** @type {number} */ node) =>
      sides.reduce((sum, side) => sum + tree.amount(node, side), 0);
    const pixels = width / weigh(zoom);
    const least = tree.data.minPixels + tree.data.minShare * width;
    /** @type {Box[]} */
    let boxes = weigh(zoom) ? [{ node: zoom, x: MARGIN, width }] : [];

    for (const box of boxes) {
      let x = box.x;
      for (const node of tree.children(box.node)) {
        const needed = weigh(node) * pixels;
        if (needed > 0 && needed >= least) boxes.push({ node, x, width: needed });
        x += needed;
      }
    }
    if (boxes.length > tree.data.frameLimit) {
      const widths = Float64Array.from(boxes, (box) => box.width).sort();
      boxes = boxes.filter((box) => box.width > widths[widths.length - 1 - tree.data.frameLimit]);
    }
    const above = [0, ...tree.path(zoom)].slice(0, -1);
    return above.map((node) => ({ node, x: MARGIN, width })).concat(boxes);
  }

  /** @param {number} node */
  colour(node) {
    const { tree } = this;
    if (tree.data.changes) return tree.data.changes[node];
    let classes = this.colours.get(tree.nameId(node));
    if (!classes) {
      const { kind, name } = tree.describe(node);
      classes = node ? `${kind} s${shadeOf(name)}` : kind;
      this.colours.set(tree.nameId(node), classes);
    }
    const { offCpu, waitingPercent = 100 } = tree.data;
    return offCpu && offCpu[node] >= waitingPercent ? `${classes} waiting` : classes;
  }

  /**
   * What the frame's title says after the name, and what a wide frame's label does.
   * @param {number} node
   */
  figures(node) {
    const { tree } = this;
    const { sides, unit, offCpu } = tree.data;
    const last = sides[sides.length - 1];
    const amount = tree.amount(node, last);
    const share = last.values[node] / last.values[0];
    const waiting = offCpu?.[node] ? `; ${offCpu[node]}% off CPU` : "";
    const title = `${formatNumber(amount)} ${unit}, ${formatShare(share)}${waiting}`;
    if (sides.length === 1) return { title, aside: formatShare(share, 1) };
    const before = tree.amount(node, sides[0]);
    const aside = formatGrowth(before, amount);
    return { title: `${title}; was ${formatNumber(before)}, ${aside}`, aside };
  }

  /** @param {number} node */
  repeatsParent(node) {
    const parent = this.tree.parent[node];
    return node > 0 && this.tree.data.sides.every(({ values }) => values[node] === values[parent]);
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {boolean} above
   */
  frame({ node, x, width }, y, above) {
    const { name, shorter } = this.tree.describe(node);
    const { title, aside } = this.figures(node);
    const frame = svgElement(
      "g",
      { class: this.colour(node) + (width < 3 ? " thin" : "") + (above ? " above" : "") },
      svgElement("title", {}, `${name} (${title})`),
      svgElement("rect", { x: x.toFixed(2), y, width: width.toFixed(2), height: ROW_HEIGHT - 1 }),
    );
    const columns = Math.floor((width - 2 * LABEL_PADDING) / CHARACTER_WIDTH);
    const { label, spare } = fitLabel(name, shorter, columns);
    if (!label) return frame;

    const text = svgElement("text", { x: Math.round(x + LABEL_PADDING), y: y + BASELINE }, label);
    if (spare >= SHARE_COLUMNS && spare > aside.length && !this.repeatsParent(node)) {
      text.append(svgElement("tspan", {}, ` ${aside}`));
    }
    frame.append(text);
    return frame;
  }

  /**
   * Returns the distance from the top to the middle of the zoomed frame.
   * @param {number} zoom
   * @param {Side[]} sides
   * @param {number} width
   */
  draw(zoom, sides, width) {
    const { depth, data } = this.tree;
    const boxes = this.layOut(zoom, sides, Math.max(width - 2 * MARGIN, 1));
    const rows = boxes.length ? depth[boxes[boxes.length - 1].node] + 1 : 1;
    const top = (/** @type {number} */ node) =>
      MARGIN / 2 + (data.inverted ? depth[node] : rows - 1 - depth[node]) * ROW_HEIGHT;

    const drawn = document.createDocumentFragment();
    this.nodes.clear();
    for (const box of boxes) {
      const frame = this.frame(box, top(box.node), depth[box.node] < depth[zoom]);
      this.nodes.set(frame, box.node);
      drawn.append(frame);
    }
    if (!boxes.length) drawn.append(svgElement("text", { x: MARGIN, y: MARGIN }, "No samples"));
    this.group.replaceChildren(drawn);
    this.element.setAttribute("width", String(width));
    this.element.setAttribute("height", String(rows * ROW_HEIGHT + MARGIN));
    return top(zoom) + ROW_HEIGHT / 2;
  }

  /** The frames that the search matches, the widest first. */
  matches() {
    const widthOf = (/** @type {Element} */ frame) => Number(frame.children[1].getAttribute("width"));
    return [...this.group.querySelectorAll(".match")].sort((a, b) => widthOf(b) - widthOf(a));
  }

  /** @param {boolean[] | null} matches */
  highlight(matches) {
    this.group.classList.toggle("searching", matches !== null);
    for (const [frame, node] of this.nodes) {
      frame.classList.toggle("match", matches?.[this.tree.nameId(node)] ?? false);
    }
  }
}
