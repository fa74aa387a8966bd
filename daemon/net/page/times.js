/* Times as the page shows them, in the browser's zone. */

/** @typedef {import("./state.js").Range} Range */

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 60e3, 3600e3, 86400e3];
const TICK_STEPS = [
  ...[10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 30].map((n) => n * DAY),
];
const DAYS = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric" });

/** @param {number} ms */
function zoneOffset(ms) {
  return -new Date(ms).getTimezoneOffset() * MINUTE;
}

/**
 * 2026-12-25T03:12:00.000, as a datetime-local input holds it.
 * @param {number} ms
 */
export function localText(ms) {
  return new Date(ms + zoneOffset(ms)).toISOString().slice(0, -1);
}

/**
 * @param {number} ms
 * @param {number} precision In milliseconds.
 */
function formatClock(ms, precision) {
  const length = precision >= MINUTE ? 5 : precision >= SECOND ? 8 : precision >= 100 ? 10 : 11;
  return localText(ms).slice(11, 11 + length);
}

/** @param {Range} range */
export function formatRange([from, to]) {
  const precision = to - from < 0.9 * SECOND ? 10 : SECOND;
  const lastDay = DAYS.format(to) === DAYS.format(from) ? "" : `${DAYS.format(to)}, `;
  const [start, end] = [from, to].map((ms) => formatClock(ms, precision));
  return `${DAYS.format(from)}, ${start} – ${lastDay}${end}`;
}

/** @param {number} ms */
export function formatLength(ms) {
  /** @type {[number, string][]} */
  const units = [
    [DAY, "days"],
    [HOUR, "h"],
    [MINUTE, "min"],
    [SECOND, "s"],
  ];
  const [size, name] = units.find(([each]) => ms >= 2 * each) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(ms < 10 * size ? 1 : 0))} ${name}`;
}

/**
 * Round times for an axis.
 * @param {Range} range
 * @param {number} most
 */
export function ticksIn([from, to], most) {
  const least = (to - from) / Math.max(most, 1);
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  const ticks = [];
  const first = Math.ceil((from + zoneOffset(from)) / step) * step;
  for (let local = first; local - zoneOffset(to) <= to; local += step) {
    const ms = local - zoneOffset(local - zoneOffset(from));
    ticks.push({ ms, text: local % DAY ? formatClock(ms, step) : DAYS.format(ms) });
  }
  return ticks;
}
