/* The filters in force, and a box that suggests more from the labels in the window. */
import { html } from "../../view/flame_page.js";
import { toggleFilter } from "./state.js";
import { button, icon } from "./widgets.js";

/** @typedef {import("./state.js").Filter} Filter */
/** @typedef {import("./api.js").Group} Group */

const MOST_SUGGESTIONS = 50;
const PROMPT = "Filter by unit, container or process";

/** @param {string} label */
export function labelName(label) {
  return label === "comm" ? "process" : label;
}

/**
 * What the text means if it names no value: `key=glob`, a pid, or a glob for a process.
 * @param {string} text
 * @returns {Filter}
 */
function typedFilter(text) {
  const term = /^([\w.-]+)\s*=\s*(.*)$/.exec(text);
  if (term) return { label: term[1] === "process" ? "comm" : term[1], value: term[2] };
  return { label: /^\d+$/.test(text) ? "pid" : "comm", value: text };
}

export class Filters {
  /** @param {(weight: number) => string} formatWeight */
  constructor(formatWeight) {
    this.formatWeight = formatWeight;
    /** @type {Group[]} */
    this.known = [];
    /** @type {Filter[]} */
    this.active = [];
    /** @type {(Filter & {total?: number})[]} */
    this.suggestions = [];
    this.chosen = 0;

    this.chips = html("span", { class: "chips" });
    this.input = html("input", {
      id: "filter",
      role: "combobox",
      placeholder: PROMPT,
      autocomplete: "off",
      spellcheck: "false",
      "aria-label": PROMPT,
      "aria-controls": "suggestions",
    });
    this.list = html("div", { id: "suggestions", class: "panel list", role: "listbox" });
    this.element = html("div", { class: "filters" }, icon("filter"), this.chips, this.input);
    this.element.append(this.list);
    this.close();

    for (const type of ["click", "input"]) this.input.addEventListener(type, () => this.suggest());
    this.input.addEventListener("blur", () => this.close());
    this.input.addEventListener("keydown", (event) => this.onKey(event));
    // The box keeps the focus, or the list would close before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** @param {Filter[]} filters */
  show(filters) {
    this.active = filters;
    const chips = filters.map((filter) => {
      const name = labelName(filter.label);
      const attributes = { class: "chip", "aria-label": `Remove ${name} ${filter.value}` };
      const parts = [html("small", {}, name), html("span", {}, filter.value || "none")];
      return button(attributes, () => toggleFilter(filter), ...parts, icon("close"));
    });
    this.chips.replaceChildren(...chips);
  }

  close() {
    this.list.hidden = true;
    this.input.ariaExpanded = "false";
  }

  suggest() {
    const text = this.input.value.trim();
    const typed = typedFilter(text);
    const keyed = text.includes("=");
    /** @type {(filter: Filter) => (other: Filter) => boolean} */
    const sameAs = (filter) => (other) =>
      other.label === filter.label && other.value === filter.value;
    const exactness = (/** @type {Filter} */ filter) => Number(filter.value === typed.value);
    this.suggestions = this.known
      .filter(({ value }) => value.toLowerCase().includes(typed.value.toLowerCase()))
      .filter(({ label }) => !keyed || label === typed.label)
      .sort((a, b) => exactness(b) - exactness(a) || b.total - a.total)
      .slice(0, MOST_SUGGESTIONS);
    if (text && !this.suggestions.some(sameAs(typed))) this.suggestions.push(typed);
    this.suggestions = this.suggestions.filter((each) => !this.active.some(sameAs(each)));

    const options = this.suggestions.map((filter, i) =>
      button(
        { id: `suggestion-${i}`, role: "option", tabindex: "-1" },
        () => this.accept(filter),
        html("small", { class: "key" }, labelName(filter.label)),
        html("span", {}, filter.value),
        html("small", {}, filter.total ? this.formatWeight(filter.total) : "as typed"),
      ),
    );
    this.list.replaceChildren(...options);
    this.list.hidden = !options.length;
    this.input.ariaExpanded = String(!this.list.hidden);
    this.choose(0);
  }

  /** @param {number} index */
  choose(index) {
    const options = [...this.list.children];
    this.chosen = (index + options.length) % options.length || 0;
    options.forEach((option, i) => (option.ariaSelected = String(i === this.chosen)));
    options[this.chosen]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", options[this.chosen]?.id ?? "");
  }

  /** @param {Filter} filter */
  accept(filter) {
    this.input.value = "";
    this.close();
    toggleFilter(filter);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    // The graph's own keys, / and Esc, are not meant here.
    event.stopPropagation();
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (this.list.hidden) this.suggest();
      else this.choose(this.chosen + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter" && !this.list.hidden) {
      this.accept(this.suggestions[this.chosen]);
    } else if (event.key === "Backspace" && !this.input.value && this.active.length) {
      if (!event.repeat) toggleFilter(this.active[this.active.length - 1]);
    } else if (event.key === "Escape") {
      this.input.blur();
    }
  }
}
