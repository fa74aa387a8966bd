/* Starts the page in an SVG file: the still picture gives way to one that fills the window. */
import { svgElement } from "./flame_frames.js";
import { Page } from "./flame_page.js";
import { Tree } from "./flame_tree.js";

/** @param {Element} picture */
function readHeading(picture) {
  /** @type {string[]} */
  const facts = [];
  for (const line of picture.querySelectorAll(".facts")) {
    const start = line.classList.contains("more") ? `${facts.pop()} · ` : "";
    facts.push(start + line.textContent);
  }
  const legend = Array.from(picture.querySelectorAll(".key"), (key) => ({
    classes: key.getAttribute("class") ?? "",
    text: key.textContent ?? "",
  }));
  return { title: picture.querySelector("#title")?.textContent ?? "", facts, legend };
}

/** @param {Element} picture */
function takeOver(picture) {
  const heading = readHeading(picture);
  const tree = new Tree(JSON.parse(picture.querySelector("#tree")?.textContent ?? ""));
  const page = new Page(tree, heading);

  for (const part of picture.querySelectorAll("#heading, #frames, #tree")) part.remove();
  // Inside another document, the picture keeps the room that it was given.
  if (picture === document.documentElement) {
    picture.removeAttribute("viewBox");
    picture.setAttribute("width", "100%");
    picture.setAttribute("height", "100%");
    document.title = heading.title;
  }
  picture.append(svgElement("foreignObject", { width: "100%", height: "100%" }, page.element));
  page.start();
}

const ownPicture = document.currentScript?.closest("svg");
// The script comes first in the file, so that the browser need not lay out frames that will go.
ownPicture?.classList.add("loading");
window.addEventListener("DOMContentLoaded", () => {
  ownPicture?.classList.remove("loading");
  if (ownPicture) takeOver(ownPicture);
});
