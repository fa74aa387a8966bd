/* The bar at the top: what is shown, the window of time, comparing and downloading. */
import { html } from "../../view/flame_page.js";
import { WINDOWS, change, rangeText } from "./state.js";
import { formatRange, localText } from "./times.js";
import { Choice, button, icon, menu } from "./widgets.js";

/** @typedef {import("./api.js").Origin} Origin */
/** @typedef {{refresh(): void, compare(): void, download(format: Origin["formats"][0]): void}} Actions */

const DIFFERENCE_FORMATS = ["svg", "folded"];
/** @type {Record<string, string>} */
const FORMAT_TITLES = { svg: "Flame graph", folded: "Collapsed stacks" };
const UNSELECTED = { range: null, before: null };

export class Toolbar {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.name = html("span", { id: "origin" });
    this.kind = html("span", { class: "badge", hidden: "" });
    const names = Object.keys(WINDOWS).map((name) => [name, name === "all" ? "All" : name]);
    this.windows = new Choice("Time window", Object.fromEntries(names), (last) => {
      change({ ...UNSELECTED, window: null, last });
      actions.refresh();
    });

    const moment = { type: "datetime-local", step: "1", required: "" };
    this.from = html("input", moment);
    this.to = html("input", moment);
    this.to.addEventListener("input", () => this.to.setCustomValidity(""));
    this.from.addEventListener("input", () => this.to.setCustomValidity(""));
    const form = html(
      "form",
      {},
      html("label", {}, "From", this.from),
      html("label", {}, "To", this.to),
      html("button", { class: "primary" }, "Show"),
    );
    form.addEventListener("submit", (event) => this.onTypedWindow(event));
    this.windowText = html("span");
    this.typed = menu("window", [icon("clock"), this.windowText], form);

    const again = { id: "refresh", title: "Refresh", "aria-label": "Refresh" };
    this.refresh = button(again, actions.refresh, icon("refresh"));
    this.compare = button({ id: "compare" }, actions.compare, icon("compare"), "Compare");
    this.formats = html("div", { class: "list" });
    this.download = menu("download", [icon("download"), "Download"], this.formats);

    const logo = html("img", { src: "assets/net/page/icon.svg", alt: "" });
    this.element = html(
      "header",
      { class: "toolbar" },
      html("div", { class: "brand" }, logo, html("strong", {}, "flamed"), this.name, this.kind),
      html(
        "nav",
        {},
        this.windows.element,
        this.typed,
        this.refresh,
        this.compare,
        this.download,
      ),
    );
  }

  /** @param {Event} event */
  onTypedWindow(event) {
    event.preventDefault();
    const [from, to] = [this.from, this.to].map((input) => new Date(input.value).getTime());
    if (to <= from) {
      this.to.setCustomValidity("The end must come after the start.");
      this.to.reportValidity();
      return;
    }
    this.typed.open = false;
    change({ ...UNSELECTED, last: null, window: rangeText([from, to]) });
  }

  /**
   * @param {Origin} origin
   * @param {import("./state.js").State} state
   */
  show(origin, state) {
    document.title = `${origin.name} · flamed`;
    this.name.textContent = origin.name;
    this.kind.textContent = origin.kind;
    this.kind.hidden = false;

    const shown = state.window(origin);
    this.windows.element.hidden = this.typed.hidden = this.compare.hidden = !shown;
    this.refresh.hidden = origin.kind === "file";
    this.windows.show(state.last(origin));
    this.compare.ariaPressed = String(state.comparing);
    if (shown) {
      this.windowText.textContent = formatRange(shown);
      [this.from.value, this.to.value] = shown.map((ms) => localText(ms).slice(0, 19));
    }

    const formats = origin.formats.filter(
      ({ name }) => !state.comparing || DIFFERENCE_FORMATS.includes(name),
    );
    const entries = formats.map((format) => {
      const save = () => {
        this.download.open = false;
        this.actions.download(format);
      };
      const title = FORMAT_TITLES[format.name] ?? format.name;
      return button({ value: format.name }, save, title, html("small", {}, format.extension));
    });
    this.formats.replaceChildren(...entries);
  }
}
