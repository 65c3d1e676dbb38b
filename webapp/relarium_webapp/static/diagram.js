// Replaces the picture of a schema with one that can be explored.

import { frameOf, gather } from "./gather.js";
import { STEP, Viewport } from "./viewport.js";

const LEGIBLE = 0.6; // The least scale at which a diagram opens whole.
const COMFORTABLE = 0.8;
const MANY_TABLES = 20; // A diagram with more opens on one table and its neighbours.
const STYLE = `
svg { display: block; width: 100%; height: 100%; }
a:hover text { fill: var(--accent); text-decoration: underline; }
.table { cursor: pointer; }
.edge.faded { opacity: 0.15; }
.table.faded { opacity: 0.3; }
.edge.near { stroke-width: 2; }
.edge.near:not(.orphans) { stroke: var(--accent); }
.table.near .frame { stroke: var(--accent); }
.table.chosen .frame { stroke: var(--accent); stroke-width: 3; }`;

const figure = document.querySelector(".explorer");
const stage = figure.querySelector(".stage");
const finder = figure.querySelector("input");
const status = figure.querySelector("[role=status]");
const switches = [...figure.querySelectorAll("[data-picture]")];
const screenButton = figure.querySelector("[data-action=screen]");
const scopes = [...figure.querySelectorAll("[data-gathers]")];
const holder = document.createElement("div");
// The drawing and the page have class names in common.
const shadow = holder.attachShadow({ mode: "open" });

let viewport;
let whole;
let isGathered;
let tables = new Map();
let edges = [];
let chosen = null;
let wanted = null;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const nameAt = (event) => decodeURIComponent(event.target.closest(".table")?.dataset.table ?? "") || null;
const parentsOf = (name) => new Set(edges.filter((edge) => edge.child === name).map((edge) => edge.parent));
const childrenOf = (name) => new Set(edges.filter((edge) => edge.parent === name).map((edge) => edge.child));
const neighbourhood = (name) => new Set([name, ...parentsOf(name), ...childrenOf(name)]);

async function load(link) {
  wanted = link;
  const answer = await fetch(link.dataset.picture);
  if (!answer.ok) throw new Error(`The diagram did not load: ${answer.status}`);
  const text = await answer.text();
  if (wanted !== link) return;
  // The page's policy forbids a style element, even in a parsed document, but not a built sheet.
  const [element, rules] = text.match(/<style>([^<]*)<\/style>/);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(rules + STYLE);
  const svg = new DOMParser().parseFromString(text.replace(element, ""), "image/svg+xml").documentElement;
  if (!svg.querySelector("[data-table]")) return; // With no table to explore, the picture stays.
  shadow.adoptedStyleSheets = [sheet];
  index(svg);
  viewport ??= start();
  // A small drawing needs no tall stage.
  const { width, height } = svg.viewBox.baseVal;
  const scale = Math.min(1, Math.max(stage.clientWidth / width, COMFORTABLE));
  stage.style.setProperty("--height", `${Math.ceil(height * scale) + 24}px`);
  for (const each of switches) each.ariaCurrent = each === link ? "true" : null;
  for (const each of figure.querySelectorAll("[download], [data-whole]")) each.href = link.dataset.picture;
  display(isGathered ?? tables.size > MANY_TABLES);
}

function display(gathers) {
  isGathered = gathers;
  for (const button of scopes) button.ariaPressed = button.dataset.gathers === String(gathers);
  if (!gathers) draw(whole);
  choose(chosen ?? (gathers ? hub() : null), true);
  if (!gathers && !chosen && viewport.scale < LEGIBLE) travel(hub());
}

function draw(svg) {
  // The viewport rewrites the view box of what it is given.
  shadow.replaceChildren(svg.cloneNode(true));
  viewport.show(shadow.firstChild);
}

function index(svg) {
  whole = svg;
  tables = new Map([...svg.querySelectorAll(".table")].map((box) => [decodeURIComponent(box.dataset.table), box]));
  edges = [...svg.querySelectorAll(".edge")].map((line) => ({
    child: decodeURIComponent(line.dataset.child),
    parent: decodeURIComponent(line.dataset.parent),
  }));
  for (const box of svg.querySelectorAll(".table:not(.absent)")) {
    const link = document.createElementNS(svg.namespaceURI, "a");
    link.setAttribute("href", figure.dataset.tables + box.dataset.table);
    // The keyboard has the finder and the list of tables, so it is spared a stop at each box.
    link.setAttribute("tabindex", -1);
    link.append(box.querySelector("text"));
    box.append(link);
  }
  finder.list.replaceChildren(...[...tables.keys()].map((value) => make("option", { value })));
}

// Where a diagram opens that is too large to read whole. A target with one neighbour shows from there.
function hub() {
  const target = [...tables.keys()].find((name) => tables.get(name).matches(".target"));
  const size = (name) => neighbourhood(name).size;
  if (target && size(target) > 2) return target;
  return [...(target ? neighbourhood(target) : tables.keys())].reduce((best, name) => (size(name) > size(best) ? name : best));
}

function travel(name) {
  const box = shadow.querySelector(`[data-table="${tables.get(name).dataset.table}"]`);
  viewport.reveal(frameOf(box), Math.max(viewport.scale, COMFORTABLE));
}

function highlight(name) {
  const id = tables.get(name)?.dataset.table;
  const near = new Set([id]);
  const mark = (element, isNear) => {
    element.classList.toggle("near", isNear && !isGathered);
    element.classList.toggle("faded", chosen !== null && !isNear);
  };
  for (const edge of shadow.querySelectorAll(".edge")) {
    const ends = [edge.dataset.child, edge.dataset.parent];
    mark(edge, ends.includes(id));
    if (ends.includes(id)) ends.forEach((end) => near.add(end));
  }
  for (const box of shadow.querySelectorAll(".table")) {
    mark(box, near.has(box.dataset.table));
    box.classList.toggle("chosen", chosen !== null && box.dataset.table === id);
  }
}

function choose(name, goThere = false) {
  if (isGathered && name === null) name = chosen;
  chosen = name;
  if (isGathered) draw(gather(whole, name));
  highlight(name);
  if (name === null) return status.replaceChildren();
  if (isGathered ? viewport.scale < LEGIBLE : goThere) travel(name);
  const href = tables.get(name).querySelector("a")?.getAttribute("href");
  status.replaceChildren(
    isGathered ? `${shadow.querySelectorAll(".table").length} of ${tables.size} tables · ` : "",
    href ? make("a", { href, textContent: `Open ${name}` }) : `${name} is absent from the database`,
    ...listed("Refers to", parentsOf(name)),
    ...listed("Referred to by", childrenOf(name)),
  );
}

function listed(label, names) {
  const follow = (name) => {
    choose(name, true);
    stage.focus({ preventScroll: true }); // The button that had the focus is gone.
  };
  const button = (name) => make("button", { textContent: name, onclick: () => follow(name) });
  return [...names].flatMap((name, place) => [place ? ", " : ` · ${label} `, button(name)]);
}

function find() {
  const text = finder.value.toLowerCase();
  if (!text) return choose(null);
  const tests = [
    (name) => name === finder.value,
    (name) => name.toLowerCase() === text,
    (name) => name.toLowerCase().startsWith(text),
    (name) => name.toLowerCase().includes(text),
  ];
  const [found] = tests.flatMap((test) => [...tables.keys()].filter(test));
  choose(found ?? null, true);
  if (!found) status.replaceChildren(`No table’s name holds “${finder.value}”.`);
}

function start() {
  figure.classList.add("live");
  stage.replaceChildren(holder);
  for (const control of figure.querySelectorAll("[data-scripted]")) control.hidden = false;
  screenButton.hidden = !document.fullscreenEnabled;
  const actions = {
    in: () => viewport.zoom(STEP),
    out: () => viewport.zoom(1 / STEP),
    fit: () => viewport.fit(),
    screen: () => (document.fullscreenElement ? document.exitFullscreen() : figure.requestFullscreen()),
  };
  for (const button of figure.querySelectorAll("[data-action]")) button.onclick = actions[button.dataset.action];
  for (const button of scopes) {
    button.onclick = () => {
      const gathers = button.dataset.gathers === "true";
      if (!gathers) chosen = null;
      display(gathers);
      if (!gathers) viewport.fit();
    };
  }
  figure.addEventListener("fullscreenchange", () => {
    screenButton.textContent = document.fullscreenElement ? "Leave full screen" : "Full screen";
  });
  for (const link of switches) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      load(link).catch(() => location.assign(link.href));
    });
  }
  finder.addEventListener("input", find);
  shadow.addEventListener("click", (event) => {
    const name = nameAt(event);
    if (!event.target.closest("a") && (name || !isGathered)) choose(name);
  });
  shadow.addEventListener("pointerover", (event) => chosen ?? highlight(nameAt(event)));
  stage.addEventListener("pointerleave", () => highlight(chosen));
  stage.addEventListener("keydown", (event) => event.key === "Escape" && choose(null));
  return new Viewport(stage);
}

// If this fails, the picture and its plain links remain.
load(switches.find((link) => link.ariaCurrent));
