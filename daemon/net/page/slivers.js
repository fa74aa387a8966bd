/*
 * Frames for graphs of any size. Those wide enough for a label are elements, as in the SVG file. The
 * others are a few paths in each row, and one becomes an element only when it is wanted.
 */
import { Frames, MARGIN, ROW_HEIGHT, svgElement } from "../../view/flame_frames.js";

/** @typedef {import("../../view/flame_frames.js").Box} Box */
/** @typedef {import("../../view/flame_tree.js").Side} Side */

const LABELLED_WIDTH = 26;
const ROUNDED_WIDTH = 5;
/** How many narrow matches Enter can step through. */
const RAISED_MATCHES = 100;

/**
 * In tenths of a pixel, as whole numbers turn into text several times faster than fractions.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {boolean} rounded
 */
function outline(x, y, width, rounded) {
  const left = Math.round(10 * x);
  const wide = Math.round(10 * (x + width)) - left || 1;
  const high = 10 * (ROW_HEIGHT - 1);
  if (!rounded) return `M${left} ${10 * y}h${wide}v${high}h${-wide}z`;
  const [across, down] = [wide - 46, high - 46];
  const top = `M${left + 23} ${10 * y + 3}h${across}q20 0 20 20v${down}`;
  return `${top}q0 20-20 20h${-across}q-20 0-20-20v${-down}q0-20 20-20z`;
}

/**
 * The widest boxes, in no order. Most are turned away by one comparison, and never sorted.
 * @param {Box[][]} rows
 * @param {number} count
 */
function widest(rows, count) {
  /** @type {Box[]} */
  const kept = [];
  const cut = () => kept.sort((a, b) => b.width - a.width).splice(count);
  let least = 0;
  for (const row of rows) {
    for (const box of row) {
      if (box.width <= least || kept.push(box) < 2 * count) continue;
      cut();
      least = kept[count - 1].width;
    }
  }
  cut();
  return kept;
}

export class SliveredFrames extends Frames {
  /** @param {import("../../view/flame_tree.js").Tree} tree */
  constructor(tree) {
    super(tree);
    this.paths = svgElement("g", { class: "slivers", transform: "scale(0.1)" });
    this.matchPaths = svgElement("g", { class: "slivers matched", transform: "scale(0.1)" });
    this.element.prepend(this.paths, this.matchPaths);
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** @type {Map<number, Element>} The slivers that are elements too. */
    this.raised = new Map();
    /** @type {number} The one that is so only because the pointer is on it. */
    this.pointed = -1;
    /** @type {boolean[] | null} */
    this.matching = null;
  }

  /**
   * @param {number} zoom
   * @param {Side[]} sides
   * @param {number} width
   */
  layOut(zoom, sides, width) {
    const { depth } = this.tree;
    const boxes = super.layOut(zoom, sides, width);
    const deepest = boxes.at(-1);
    this.rows = Array.from({ length: deepest ? depth[deepest.node] + 1 : 0 }, () => []);
    this.raised.clear();
    return boxes.filter((box) => {
      // The deepest stays, as it sets the height.
      if (box.width >= LABELLED_WIDTH || box === deepest) return true;
      this.rows[depth[box.node]].push(box);
      return false;
    });
  }

  /** @param {number} depth */
  top(depth) {
    const row = this.tree.data.inverted ? depth : this.rows.length - 1 - depth;
    return MARGIN / 2 + row * ROW_HEIGHT;
  }

  /** @param {Box} box */
  isMatch(box) {
    return this.matching?.[this.tree.nameId(box.node)] ?? false;
  }

  /** @param {Box} box */
  raise(box) {
    const frame = this.frame(box, this.top(this.tree.depth[box.node]), false);
    frame.classList.toggle("match", this.isMatch(box));
    this.group.append(frame);
    this.nodes.set(frame, box.node);
    this.raised.set(box.node, frame);
    return frame;
  }

  /** @param {number} node */
  lower(node) {
    const frame = this.raised.get(node);
    if (!frame) return;
    frame.remove();
    this.nodes.delete(frame);
    this.raised.delete(node);
  }

  /**
   * Neighbours that share a pixel are drawn as one, in the colour of the first. So are square ones
   * of one colour, since the browser's time goes with the number of edges.
   * @param {Box[]} row
   * @param {number} y
   * @param {(node: number) => string} colourOf
   */
  rowPaths(row, y, colourOf) {
    /** @type {Map<string, string>} */
    const shapes = new Map();
    for (let i = 0; i < row.length; ) {
      const first = row[i++];
      const colour = colourOf(first.node);
      const rounded = first.width >= ROUNDED_WIDTH;
      let end = first.x + first.width;
      for (; i < row.length && !rounded; i++) {
        const { node, x, width } = row[i];
        const sharesPixel = end - first.x < 1 && width < 1;
        if (x - end > 0.2 || width >= ROUNDED_WIDTH) break;
        if (!sharesPixel && colourOf(node) !== colour) break;
        end = x + width;
      }
      shapes.set(colour, (shapes.get(colour) ?? "") + outline(first.x, y, end - first.x, rounded));
    }
    return Array.from(shapes, ([colour, d]) => svgElement("path", { class: colour, d }));
  }

  /**
   * @param {Element} group
   * @param {Box[][]} rows
   * @param {(node: number) => string} colourOf
   */
  drawRows(group, rows, colourOf) {
    const drawn = document.createDocumentFragment();
    rows.forEach((row, depth) => drawn.append(...this.rowPaths(row, this.top(depth), colourOf)));
    group.replaceChildren(drawn);
  }

  /**
   * @param {number} zoom
   * @param {Side[]} sides
   * @param {number} width
   */
  draw(zoom, sides, width) {
    const middle = super.draw(zoom, sides, width);
    this.drawRows(this.paths, this.rows, (node) => this.colour(node));
    return middle;
  }

  /** @param {boolean[] | null} matches */
  highlight(matches) {
    this.matching = matches;
    for (const node of this.raised.keys()) this.lower(node);
    this.pointed = -1;
    super.highlight(matches);

    const found = matches ? this.rows.map((row) => row.filter((box) => this.isMatch(box))) : [];
    this.paths.classList.toggle("dimmed", matches !== null);
    this.drawRows(this.matchPaths, found, () => "");
    for (const box of widest(found, RAISED_MATCHES)) this.raise(box);
  }

  /** @param {MouseEvent} event */
  sliverAt(event) {
    const corner = this.element.getBoundingClientRect();
    const x = event.clientX - corner.left;
    const line = Math.floor((event.clientY - corner.top - MARGIN / 2) / ROW_HEIGHT);
    const row = this.rows[this.tree.data.inverted ? line : this.rows.length - 1 - line] ?? [];
    // The pointer covers a whole pixel.
    const box = row.find((each) => each.x + each.width > x);
    if (!box || box.x > x + 1) return null;

    const known = this.raised.get(box.node);
    if (known) return { frame: known, node: box.node };
    this.lower(this.pointed);
    this.pointed = box.node;
    return { frame: this.raise(box), node: box.node };
  }
}
