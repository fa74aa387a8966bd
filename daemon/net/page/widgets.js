/* Small controls that several parts of the page use. */
import { svgElement } from "../../view/flame_frames.js";
import { html } from "../../view/flame_page.js";

const ICONS = {
  clock: "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M8 4.5V8l2.5 1.5",
  close: "m4 4 8 8m0-8-8 8",
  compare: "M2 5h11l-2.5-2.5M14 11H3l2.5 2.5",
  download: "M8 2v8.5M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  filter: "M2 4h12M4.5 8h7M7 12h2",
  options: "M2 5h7m3 0h2M2 11h2m3 0h7M10.5 3v4M5.5 9v4",
  refresh: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5m0-3.5v3.5H10",
  zoom: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5M10.5 10.5 14 14M5 7h4M7 5v4",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svgElement("svg", attributes, svgElement("path", { d: ICONS[name] }));
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(attributes, action, ...children) {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", action);
  return element;
}

/** A row of buttons, of which one at most is pressed. */
export class Choice {
  /**
   * @param {string} label
   * @param {Record<string, string>} texts By value.
   * @param {(value: string) => void} choose
   */
  constructor(label, texts, choose) {
    this.buttons = Object.entries(texts).map(([value, text]) =>
      button({ value }, () => choose(value), text),
    );
    const attributes = { class: "choice", role: "group", "aria-label": label };
    this.element = html("div", attributes, ...this.buttons);
  }

  /** @param {string} value */
  show(value) {
    for (const each of this.buttons) each.ariaPressed = String(each.value === value);
  }
}

/**
 * A button that opens a panel, which Esc or a click elsewhere closes.
 * @param {string} id
 * @param {(Node | string)[]} label
 * @param {Node[]} content
 */
export function menu(id, label, ...content) {
  const summary = html("summary", {}, ...label);
  const panel = html("div", { class: "panel" }, ...content);
  const element = html("details", { id, class: "menu" }, summary, panel);
  document.addEventListener("pointerdown", (event) => {
    if (!event.composedPath().includes(element)) element.open = false;
  });
  element.addEventListener("keydown", (event) => {
    if (!element.open) return;
    event.stopPropagation();
    if (event.key !== "Escape") return;
    element.open = false;
    summary.focus();
  });
  return element;
}

/**
 * What stands in place of a part that cannot be shown.
 * @param {string} title
 * @param {(Node | string)[]} details
 */
export function notice(title, ...details) {
  return html("div", { class: "notice", role: "status" }, html("h2", {}, title), ...details);
}
