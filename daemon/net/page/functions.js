/* The functions of a view and the calls between them. Nothing here touches the page. */

/**
 * @typedef {object} Weight Amounts in the tree's unit.
 * @property {number} amount In a comparison, after.
 * @property {number} before
 * @property {boolean} noise
 *
 * @typedef {{id: number, name: string, kind: string, self: Weight, total: Weight}} Row
 */

export class Functions {
  /**
   * @param {import("./api.js").FunctionData} data
   * @param {import("../../view/flame_tree.js").TreeData} tree
   */
  constructor(data, tree) {
    this.tree = tree;
    this.calls = data.calls;
    this.comparing = tree.sides.length > 1;
    this.weightSize = this.comparing ? 3 : 1;
    const last = tree.sides[tree.sides.length - 1];
    this.whole = last.values[0] * last.scale;
    /** @type {Row[]} By id. A process is among them, as a caller, even if it has no weight. */
    this.all = data.rows.map(([name, kind, ...numbers], id) => ({
      id,
      name,
      kind: tree.kinds[kind],
      self: this.weightAt(numbers, 0),
      total: this.weightAt(numbers, this.weightSize),
    }));
    this.weighty = this.all.filter(({ total }) => total.amount || total.before);
  }

  /**
   * @param {number[]} numbers
   * @param {number} at
   * @returns {Weight}
   */
  weightAt(numbers, at) {
    const [first, second] = this.tree.sides;
    const value = numbers[at] * first.scale;
    if (!second) return { amount: value, before: 0, noise: false };
    return { amount: numbers[at + 1] * second.scale, before: value, noise: numbers[at + 2] > 0 };
  }

  /** @param {string | null} name */
  named(name) {
    const found = this.all.filter((row) => row.name === name);
    return found.find((row) => row.kind !== "process") ?? found[0];
  }

  /**
   * The direct callers or callees, heaviest first, each with the weight of that call.
   * @param {Row} row
   * @param {"callers" | "callees"} which
   */
  neighbours(row, which) {
    const [own, other] = which === "callers" ? [1, 0] : [0, 1];
    const found = [];
    for (let at = 0; at < this.calls.length; at += 2 + this.weightSize) {
      if (this.calls[at + own] !== row.id) continue;
      found.push({ row: this.all[this.calls[at + other]], ...this.weightAt(this.calls, at + 2) });
    }
    return found.sort((a, b) => b.amount + b.before - a.amount - a.before);
  }
}
