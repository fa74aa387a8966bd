/* The SVG file's page, with the function table beside its graph. One search serves both. */
import { Page, compileQuery, escapePattern, html } from "../../view/flame_page.js";
import { Tree } from "../../view/flame_tree.js";
import { Functions } from "./functions.js";
import { SliveredFrames } from "./slivers.js";
import { Table } from "./table.js";

export class Graph extends Page {
  /**
   * @param {import("./api.js").ViewData} view
   * @param {Node[]} tools More controls for the heading.
   */
  constructor(view, tools) {
    super(new Tree(view.tree), view.heading);
    this.slivered = new SliveredFrames(this.tree);
    this.frames = this.slivered;
    this.stage.replaceChildren(this.frames.element);
    this.functions = new Functions(view.functions, view.tree);
    this.table = new Table(this.functions);

    const split = html("div", { class: "split" });
    const warnings = view.heading.warnings.map((text) =>
      html("div", { class: "warning", role: "note" }, text),
    );
    this.stage.replaceWith(...warnings, split);
    split.append(this.stage, this.table.element);
    this.reset.after(...tools);
  }

  /** @param {import("./state.js").State} state */
  showState({ fields }) {
    this.element.dataset.show = fields.get("show") ?? "both";
    this.table.sort(fields.get("sort") ?? "self");
    const chosen = this.functions.named(fields.get("fn"));
    if (chosen === this.table.chosen) return;
    this.table.choose(chosen);
    if (!this.drawnWidth) return;
    this.highlight();
    this.frames.matches()[0]?.scrollIntoView({ block: "nearest" });
  }

  /** Without a search, the chosen function stands out. */
  query() {
    const { chosen } = this.table;
    return this.search.value || (chosen ? `^${escapePattern(chosen.name)}(_\\[i\\])?$` : "");
  }

  highlight() {
    super.highlight();
    this.table.narrow(this.search.value ? compileQuery(this.search.value) : null);
  }

  /** @param {Event} event */
  frameAt(event) {
    const hit = super.frameAt(event);
    return hit || !(event instanceof MouseEvent) ? hit : this.slivered.sliverAt(event);
  }
}
