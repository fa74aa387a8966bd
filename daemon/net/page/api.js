/* Asking the server, with the token. serve_page.c writes these answers. */

/**
 * @typedef {object} Origin
 * @property {string} name
 * @property {"daemon" | "directory" | "file"} kind
 * @property {boolean} hasTimes
 * @property {number} startNs
 * @property {number} endNs
 * @property {{name: string, extension: string}[]} formats
 * @property {string} quantity What a timeline weighs, such as "cpu".
 * @property {string} unit
 * @property {number} scale From a timeline's weight to an amount in `unit`.
 * @property {number} nsPerUnit 0 if it is no time.
 *
 * @typedef {{label: string, value: string, total: number}} Group
 * @typedef {object} TimelineData As in docs/protocol.md.
 * @property {{start_ns: number, end_ns: number, covered_ns: number}[]} steps
 * @property {(Group & {values: number[]})[]} series
 * @property {Group[]} labels
 *
 * @typedef {object} FunctionData A weight is one number; in a comparison it is three: before, after,
 *   and 1 if the difference is within noise.
 * @property {[string, number, ...number[]][]} rows The name, the kind, self and total.
 * @property {number[]} calls For each: the rows of the caller and of the callee, and the weight.
 *
 * @typedef {object} ViewData
 * @property {import("../../view/flame_page.js").Heading & {warnings: string[]}} heading
 * @property {import("../../view/flame_tree.js").TreeData} tree
 * @property {FunctionData} functions
 */

const TOKEN_KEY = "flamed-token";
/** @type {Record<string, string>} */
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

let token = "";

export class Refusal extends Error {
  /**
   * @param {number} status 0 if the server did not answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/**
 * Takes a new token, or else recalls the last. Unlike a cookie, storage belongs to one port.
 * @param {string | null} given
 */
export function useToken(given) {
  token = given?.replace(/[^!-~]/g, "") ?? token;
  try {
    if (given) localStorage.setItem(TOKEN_KEY, token);
    else token ||= localStorage.getItem(TOKEN_KEY) ?? "";
  } catch {
    // Where storage is forbidden, the token lasts as long as the tab.
  }
}

/**
 * @param {string} path
 * @param {URLSearchParams} query
 * @param {AbortSignal} [signal]
 */
async function ask(path, query, signal) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`${path}?${query}`, { headers, signal }).catch(() => {
    throw new Refusal(0, "the server does not answer. Is `flamed serve` still running?");
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Origin>}
 */
export async function fetchOrigin(signal) {
  return (await ask("page/origin", new URLSearchParams(), signal)).json();
}

/**
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<TimelineData>}
 */
export async function fetchTimeline(query, signal) {
  return (await ask("page/timeline", query, signal)).json();
}

/**
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
export async function fetchView(query, signal) {
  /** @type {ViewData} */
  const view = await (await ask("page/view", query, signal)).json();
  // The tree is written as for an SVG file, where the XML parser would do this.
  for (const forms of view.tree.names) {
    for (let i = 1; i < forms.length; i++) {
      forms[i] = String(forms[i]).replace(/&\w+;/g, (entity) => ENTITIES[entity]);
    }
  }
  return view;
}

/** @param {URLSearchParams} query */
export async function fetchProfile(query) {
  return (await ask("profile", query)).blob();
}
