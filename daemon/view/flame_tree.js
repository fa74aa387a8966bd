/* The call tree that flame_data.c writes, and searches in it. Nothing here touches the page. */

/**
 * @typedef {object} Side One profile; a comparison has two.
 * @property {number} scale From a value to an amount in `unit`.
 * @property {number[]} values One for each node.
 * @property {number[]} byName If nodes were left out, a pair for each name: the value of the stacks
 *   that hold it, and of those that hold it only in the part left out.
 * @property {number[]} draws A sample of the stacks that go beyond the tree. Each gives its last
 *   node, how many times it was drawn, how many names follow, and those names.
 * @property {number} drawValue The value that one draw stands for; 0 if there is no sample.
 * @property {number} unlisted At most this much holds a name that `names` lacks.
 *
 * @typedef {object} TreeData
 * @property {[number, string, ...string[]][]} names The kind, the name and its shorter forms.
 * @property {string[]} kinds
 * @property {number[]} shape A pair for each node, row by row from the root: its name, and its
 *   number of children, or -1 if they were left out.
 * @property {string[]} [changes] For each node of a comparison, the classes that colour it.
 * @property {number[]} [offCpu] For each node of wall time, the percentage spent off the CPU.
 * @property {number} [waitingPercent] From this much on, a node is coloured as waiting.
 * @property {Side[]} sides
 * @property {string} unit
 * @property {number} nsPerUnit 0 if unknown.
 * @property {boolean} perSecond
 * @property {boolean} inverted
 * @property {boolean} reverse
 * @property {number} width 0 fits the window.
 * @property {number} minPixels
 * @property {number} minShare
 * @property {number} frameLimit
 */

/** Nodes are numbers: the root is 0, and a parent comes before its children. */
export class Tree {
  /** @param {TreeData} data */
  constructor(data) {
    this.data = data;
    this.size = data.shape.length / 2;
    this.parent = new Int32Array(this.size);
    this.depth = new Int32Array(this.size);
    this.firstChild = new Int32Array(this.size + 1);
    let next = 1;
    for (let node = 0; node < this.size; node++) {
      this.firstChild[node] = next;
      for (let left = data.shape[2 * node + 1]; left > 0; left--, next++) {
        this.parent[next] = node;
        this.depth[next] = this.depth[node] + 1;
      }
    }
    this.firstChild[this.size] = next;
  }

  /** @param {number} node */
  nameId(node) {
    return this.data.shape[2 * node];
  }

  /** @param {number} node */
  describe(node) {
    const [kind, name, ...shorter] = node ? this.data.names[this.nameId(node)] : [0, "all"];
    return { kind: this.data.kinds[kind], name, shorter };
  }

  /** @param {number} node */
  isCut(node) {
    return this.data.shape[2 * node + 1] < 0;
  }

  /** @param {number} node */
  children(node) {
    const nodes = [];
    const end = this.firstChild[node + 1];
    for (let child = this.firstChild[node]; child < end; child++) nodes.push(child);
    return nodes;
  }

  /**
   * The node's ancestors below the root, and the node.
   * @param {number} node
   */
  path(node) {
    const nodes = [];
    for (; node; node = this.parent[node]) nodes.push(node);
    return nodes.reverse();
  }

  /**
   * The node that the names lead to, or the last one on the way that exists.
   * @param {string[]} names
   */
  follow(names) {
    let node = 0;
    for (const name of names) {
      const child = this.children(node).find((other) => this.describe(other).name === name);
      if (child === undefined) break;
      node = child;
    }
    return node;
  }

  /**
   * @param {number} node
   * @param {Side} side
   */
  amount(node, side) {
    return side.values[node] * side.scale;
  }

  /**
   * @param {number} node
   * @param {Side} side
   */
  selfAmount(node, side) {
    const inner = this.children(node).reduce((sum, child) => sum + side.values[child], 0);
    return (side.values[node] - inner) * side.scale;
  }

  /**
   * Whether each name matches.
   * @param {RegExp} pattern
   */
  match(pattern) {
    return this.data.names.map(([, name]) => pattern.test(name));
  }

  /**
   * The least and the most that the share of the stacks with a matching name can be. They differ
   * only if several matching names occur in nodes that were left out, whose overlap is unknown.
   * The estimate then comes from the sample, and is NaN without one.
   * @param {boolean[]} matches
   * @param {Side} side
   */
  matchedShare(matches, side) {
    const covered = new Uint8Array(this.size);
    let seen = 0;
    let unexplored = 0;
    for (let node = 1; node < this.size; node++) {
      covered[node] = covered[this.parent[node]];
      if (covered[node]) continue;
      if (matches[this.nameId(node)]) {
        covered[node] = 1;
        seen += side.values[node];
      } else if (this.isCut(node)) {
        unexplored += side.values[node];
      }
    }

    let least = seen;
    let unseen = side.unlisted;
    for (let name = 0; name < side.byName.length / 2; name++) {
      if (!matches[name]) continue;
      least = Math.max(least, side.byName[2 * name]);
      unseen += side.byName[2 * name + 1];
    }
    const most = seen + Math.min(unseen, unexplored);

    let estimate = side.drawValue ? seen : NaN;
    for (let at = 0; at < side.draws.length; at += 3 + side.draws[at + 2]) {
      const [node, times, count] = side.draws.slice(at, at + 3);
      const names = side.draws.slice(at + 3, at + 3 + count);
      if (!covered[node] && names.some((name) => matches[name])) estimate += times * side.drawValue;
    }
    estimate = Math.min(Math.max(estimate, least), most);
    const whole = side.values[0] || 1;
    return { least: least / whole, most: most / whole, estimate: estimate / whole };
  }
}
