/* Starts the page, and keeps its parts in step with the URL. */
import { html } from "../../view/flame_page.js";
import { Refusal, fetchOrigin, fetchProfile, fetchTimeline, fetchView, useToken } from "./api.js";
import { Graph } from "./graph.js";
import { SWITCHES, State, change } from "./state.js";
import { Timeline } from "./timeline.js";
import { Toolbar } from "./toolbar.js";
import { Choice, button, icon, menu, notice } from "./widgets.js";

/** @typedef {import("./api.js").Origin} Origin */

const NO_TIMELINE = { steps: [], series: [], labels: [] };

/** Keeps one part loaded for the latest question. A newer one cancels the server's work. */
class Loader {
  /**
   * @param {HTMLElement} element
   * @param {(error: unknown) => void} onFailure
   */
  constructor(element, onFailure) {
    this.element = element;
    this.onFailure = onFailure;
    /** @type {string | null} */
    this.question = null;
    this.controller = new AbortController();
  }

  /**
   * @template Answer
   * @param {string} question
   * @param {(signal: AbortSignal) => Promise<Answer>} ask
   * @param {(answer: Answer) => void} show
   */
  async load(question, ask, show) {
    if (question === this.question) return;
    this.question = question;
    this.controller.abort();
    const { signal } = (this.controller = new AbortController());
    this.element.ariaBusy = "true";
    try {
      const answer = await ask(signal);
      if (!signal.aborted) show(answer);
    } catch (error) {
      if (!signal.aborted) this.onFailure(error);
    }
    if (!signal.aborted) this.element.ariaBusy = "false";
  }
}

class App {
  constructor() {
    /** @type {Origin | null} */
    this.origin = null;
    /** @type {Graph | null} */
    this.graph = null;
    this.graphLife = new AbortController();
    this.refreshes = 0;

    this.timeline = new Timeline();
    this.toolbar = new Toolbar({
      refresh: () => this.refresh(),
      compare: () => this.timeline.toggleComparison(),
      download: (format) => this.download(format),
    });
    const panes = { graph: "Graph", table: "Table", both: "Both" };
    this.panes = new Choice("Show", panes, (show) => change({ show }));
    this.switches = Object.entries(SWITCHES).map(([name, text]) => {
      const box = html("input", { type: "checkbox", name });
      box.addEventListener("change", () => change({ [name]: box.checked ? "1" : null }));
      return { box, label: html("label", {}, box, text) };
    });
    const boxes = this.switches.map(({ label }) => label);
    this.options = menu("options", [icon("options"), "Options"], ...boxes);
    this.alert = html("div", { id: "alert", class: "warning", role: "alert", hidden: "" });
    this.profile = html("section", { id: "profile", class: "card profile" });
    this.main = html("main", {}, this.alert, this.timeline.element, this.profile);
    document.body.append(this.toolbar.element, this.main);

    this.originLoader = new Loader(this.main, (error) => this.fail(error));
    this.profileLoader = new Loader(this.profile, (error) => this.fail(error));
    this.timelineLoader = new Loader(this.timeline.element, (error) => this.failTimeline(error));
    for (const type of ["hashchange", "viewchange"]) window.addEventListener(type, () => this.sync());
    useToken(null);
    this.sync();
    this.refresh();
  }

  refresh() {
    this.originLoader.load(String(++this.refreshes), fetchOrigin, (origin) => {
      this.origin = origin;
      this.timelineLoader.question = this.profileLoader.question = null;
      this.sync();
    });
  }

  sync() {
    const state = new State();
    const { origin } = this;
    if (state.fields.has("token")) return this.takeToken(state.fields.get("token") ?? "");
    this.alert.hidden = true;
    document.body.classList.toggle("waiting", !origin);
    if (!origin) return;

    this.toolbar.show(origin, state);
    this.timeline.showState(origin, state);
    this.panes.show(state.fields.get("show") ?? "both");
    for (const { box, label } of this.switches) {
      box.checked = state.fields.has(box.name);
      label.hidden = box.name === "shares" && !state.comparing;
    }
    this.graph?.showState(state);

    const [overview, detail] = [state.timelineQuery(origin), state.profileQuery(origin)];
    this.profileLoader.load(
      String(detail),
      (signal) => fetchView(detail, signal),
      (view) => this.showGraph(view),
    );
    this.timelineLoader.load(
      String(overview),
      (signal) => fetchTimeline(overview, signal),
      (data) => this.timeline.show(origin, data, state.window(origin)),
    );
  }

  /**
   * The token leaves the URL, so that a copied link does not hold it.
   * @param {string} token
   */
  takeToken(token) {
    useToken(token);
    change({ token: null }, "replaceState");
    if (this.refreshes) this.refresh();
  }

  /** @param {Element} content */
  replaceGraph(content) {
    this.graphLife.abort();
    this.graph = null;
    this.profile.replaceChildren(content);
  }

  /** @param {import("./api.js").ViewData} view */
  showGraph(view) {
    const state = new State();
    if (view.tree.sides.every(({ values }) => !values[0])) {
      const reason = state.filters.length ? "Nothing that ran then passes the filters." : "";
      const lines = [reason, ...view.heading.facts.slice(0, 2), ...view.heading.warnings];
      return this.replaceGraph(notice("No samples", ...lines.map((line) => html("p", {}, line))));
    }
    const graph = new Graph(view, [this.options, this.panes.element]);
    this.replaceGraph(graph.element);
    this.graph = graph;
    this.graphLife = new AbortController();
    graph.showState(state);
    graph.start(this.graphLife.signal);
  }

  askForToken() {
    const input = html("input", { type: "password", "aria-label": "Token", autocomplete: "off" });
    const form = html("form", {}, input, html("button", { class: "primary" }, "Open"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.takeToken(input.value);
    });
    const how = "Open the link that flamed serve printed, or paste the token from its file.";
    this.origin = null;
    this.sync();
    this.replaceGraph(notice("This page needs its token", html("p", {}, how), form));
    input.focus();
  }

  /** @param {unknown} error */
  fail(error) {
    if (error instanceof Refusal && error.status === 401) return this.askForToken();
    if (!(error instanceof Refusal)) reportError(error);
    const retry = button({}, () => this.refresh(), icon("refresh"), "Try again");
    const text = error instanceof Error ? error.message : String(error);
    this.replaceGraph(notice("Cannot show this profile", html("p", {}, text), retry));
  }

  /**
   * @param {string} what
   * @param {unknown} error
   */
  warn(what, error) {
    this.alert.textContent = `${what} ${error instanceof Error ? error.message : error}`;
    this.alert.hidden = false;
  }

  /** @param {unknown} error */
  failTimeline(error) {
    if (!this.origin) return;
    this.timeline.show(this.origin, NO_TIMELINE, new State().window(this.origin));
    // The graph's place says as much of a window outside the history.
    if (!(error instanceof Refusal && error.status === 404)) this.warn("No timeline.", error);
  }

  /** @param {Origin["formats"][0]} format */
  async download({ name, extension }) {
    if (!this.origin) return;
    const query = new State().profileQuery(this.origin);
    query.set("format", name);
    try {
      const href = URL.createObjectURL(await fetchProfile(query));
      html("a", { href, download: `flamed${extension}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      this.warn("The download failed.", error);
    }
  }
}

new App();
