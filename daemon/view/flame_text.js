/* Numbers and names as the page shows them. measure.c and frame_label.c do the same. */

/** @typedef {import("./flame_tree.js").TreeData} TreeData */

const FEWEST_COLUMNS = 3;
const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const FRACTIONS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 });

/** @param {number} number */
export function formatNumber(number) {
  return (number < 1 ? FRACTIONS : NUMBERS).format(number);
}

/**
 * @param {number} share
 * @param {number} decimals
 */
export function formatShare(share, decimals = 2) {
  return `${(100 * (share || 0)).toFixed(decimals)}%`;
}

/** @param {{least: number, most: number, estimate: number}} share */
export function formatMatch({ least, most, estimate }) {
  const ends = new Set([formatShare(least), formatShare(most)]);
  const range = [...ends].join(" to ");
  const estimated = ends.size > 1 && !Number.isNaN(estimate);
  return { text: estimated ? `about ${formatShare(estimate, 1)}` : range, range };
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (!before !== !after) return after ? "new" : "gone";
  return (after < before ? "" : "+") + formatShare((after - before) / before, 1);
}

/**
 * @param {number} amount
 * @param {number} step
 * @param {string[]} units
 */
function formatSteps(amount, step, units) {
  let at = 0;
  for (; at + 1 < units.length && amount >= step * 0.9995; at++) amount /= step;
  const decimals = at ? Number(amount < 99.95) + Number(amount < 9.995) : 0;
  return `${amount.toFixed(decimals)} ${units[at]}`;
}

/**
 * An amount in each form that says something: "1,234 samples" and "1.24 s".
 * @param {number} amount
 * @param {Pick<TreeData, "unit" | "nsPerUnit" | "perSecond">} data
 */
export function formatAmounts(amount, data) {
  if (data.unit === "percent") return [];
  const forms = [];
  if (data.unit === "bytes") forms.push(formatSteps(amount, 1024, ["B", "KiB", "MiB", "GiB"]));
  else if (!data.unit.endsWith("seconds")) forms.push(`${formatNumber(amount)} ${data.unit}`);
  if (data.nsPerUnit) {
    forms.push(amount ? formatSteps(amount * data.nsPerUnit, 1e3, ["ns", "µs", "ms", "s"]) : "0 s");
  }
  return forms.map((form) => (data.perSecond ? `${form}/s` : form));
}

/**
 * The start of `text` that fits, and the columns that it leaves.
 * @param {string} text
 * @param {number} columns
 */
function fittingStart(text, columns) {
  let length = 0;
  for (const character of text) {
    const needed = character >= "\u1100" ? 2 : 1;
    if (needed > columns) break;
    columns -= needed;
    length += character.length;
  }
  return { label: text.slice(0, length), spare: columns };
}

/**
 * @param {string} name
 * @param {string[]} shorter
 * @param {number} columns
 */
export function fitLabel(name, shorter, columns) {
  if (columns < FEWEST_COLUMNS) return { label: "", spare: 0 };
  const forms = [name.replace(/(.)_\[.\]$/, "$1"), ...shorter];
  for (const text of forms) {
    const fit = fittingStart(text, columns);
    if (fit.label === text) return fit;
  }
  return { label: `${fittingStart(forms[forms.length - 1], columns - 1).label}…`, spare: 0 };
}
