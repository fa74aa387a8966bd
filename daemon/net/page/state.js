/* The view, which lives in the URL's fragment, and the questions that it puts to the server. */

/** @typedef {[number, number]} Range Unix time in milliseconds. */
/** @typedef {{label: string, value: string}} Filter */
/** @typedef {import("./api.js").Origin} Origin */

/** @type {Record<string, number>} */
export const WINDOWS = {
  "5m": 300e3,
  "15m": 900e3,
  "1h": 3600e3,
  "6h": 21600e3,
  "24h": 86400e3,
  all: Infinity,
};
export const SWITCHES = {
  inverted: "Draw downwards",
  reverse: "Merge from the leaf",
  threads: "Threads",
  "line-numbers": "Line numbers",
  "max-stacks": "Keep up to a million stacks",
  shares: "Compare shares, not time",
};
const MOST_STACKS = 1_000_000;
const FILTER_KEYS = ["unit", "container", "pod", "namespace", "comm", "pid", "cgroup"];

/** @param {number} ms */
function seconds(ms) {
  return String(Math.round(ms) / 1000);
}

/** @param {Range} range */
export function rangeText(range) {
  return range.map(seconds).join("..");
}

/**
 * @param {URLSearchParams} query
 * @param {Range | null} range
 */
function setRange(query, range) {
  if (!range) return;
  query.set("since", `@${seconds(range[0])}`);
  query.set("until", `@${seconds(range[1])}`);
}

/** What the URL says at this moment. */
export class State {
  constructor() {
    this.fields = new URLSearchParams(location.hash.slice(1));
  }

  /**
   * @param {"window" | "range" | "before"} key
   * @returns {Range | null}
   */
  range(key) {
    const [from, to] = (this.fields.get(key) ?? "").split("..").map((end) => Number(end) * 1000);
    return from > 0 && to > from && to < 9e12 ? [from, to] : null;
  }

  /**
   * The name of the window that ends with the origin, or "" if its ends are fixed.
   * @param {Origin} origin
   */
  last(origin) {
    const name = this.fields.get("last") ?? "";
    if (this.range("window")) return "";
    return Object.hasOwn(WINDOWS, name) ? name : origin.kind === "file" ? "all" : "15m";
  }

  /**
   * The times that the timeline shows.
   * @param {Origin} origin
   * @returns {Range | null}
   */
  window(origin) {
    if (!origin.hasTimes || !origin.endNs) return null;
    const [start, end] = [Math.floor(origin.startNs / 1e6), Math.ceil(origin.endNs / 1e6)];
    return this.range("window") ?? [Math.max(start, end - WINDOWS[this.last(origin)]), end];
  }

  get comparing() {
    return Boolean(this.range("before") && this.range("range"));
  }

  /** @returns {Filter[]} */
  get filters() {
    return [...this.fields].flatMap(([label, value]) => {
      if (FILTER_KEYS.includes(label)) return [{ label, value }];
      const term = label === "where" && /^([^=]+)=(.*)$/s.exec(value);
      return term ? [{ label: term[1], value: term[2] }] : [];
    });
  }

  selection() {
    return new URLSearchParams(this.filters.map((f) => ["where", `${f.label}=${f.value}`]));
  }

  /** @param {Origin} origin */
  timelineQuery(origin) {
    const query = this.selection();
    setRange(query, this.window(origin));
    query.set("group-by", this.fields.get("by") ?? "service");
    return query;
  }

  /** @param {Origin} origin */
  profileQuery(origin) {
    const query = this.selection();
    const [before, after] = [this.range("before"), this.range("range")];
    if (before && after) {
      query.set("before", before.map((end) => `@${seconds(end)}`).join(".."));
      query.set("after", after.map((end) => `@${seconds(end)}`).join(".."));
    } else {
      setRange(query, after ?? this.window(origin));
    }
    for (const name in SWITCHES) if (this.fields.has(name)) query.set(name, "1");
    if (query.has("max-stacks")) query.set("max-stacks", String(MOST_STACKS));
    return query;
  }
}

/**
 * @param {URLSearchParams} fields
 * @param {"pushState" | "replaceState"} method
 */
function go(fields, method) {
  const url = new URL(location.href);
  url.hash = fields.toString();
  if (url.href !== location.href) history[method](null, "", url);
  window.dispatchEvent(new Event("viewchange"));
}

/**
 * Sets fields of the view, and removes those that are null.
 * @param {Record<string, string | null>} changes
 * @param {"pushState" | "replaceState"} method
 */
export function change(changes, method = "pushState") {
  const { fields } = new State();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) fields.delete(key);
    else fields.set(key, value);
  }
  go(fields, method);
}

/**
 * Adds the filter, or removes it if it is there.
 * @param {Filter} filter
 */
export function toggleFilter(filter) {
  const { fields, filters } = new State();
  const kept = filters.filter((f) => f.label !== filter.label || f.value !== filter.value);
  if (kept.length === filters.length) kept.push(filter);
  for (const key of [...FILTER_KEYS, "where"]) fields.delete(key);
  for (const { label, value } of kept) {
    if (FILTER_KEYS.includes(label)) fields.append(label, value);
    else fields.append("where", `${label}=${value}`);
  }
  go(fields, "pushState");
}
