"use strict";
// Draws the figures that Graphviz has laid out. Text from the data only ever becomes a text node.

const data = JSON.parse(document.getElementById("data").textContent);
const { character, line, padding } = data.metrics;
const OPERATOR = 0;
const MARGIN = 14, HEADING = 22, GAP = 56, MOST_LISTED = 500;
// Inside each picture, so that a saved one looks the same.
const PICTURE_STYLE = `
  text { font: 11px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1f2328; white-space: pre; }
  .paper { fill: #fff; }
  .heading, .name, .label, .value .detail { fill: #59636e; }
  .operator .title { font-weight: bold; }
  .label { font-size: 9px; text-anchor: middle; paint-order: stroke; stroke: #fff; stroke-width: 3; }
  .arrow { fill: none; stroke: #818b98; marker-end: url(#head); }
  .value rect { fill: #f6f8fa; stroke: #c8d1da; }
  .operator rect { fill: #ddf4ff; stroke: #54aeff; }
  .before .operator rect { fill: #ffebe9; stroke: #ff8182; }
  .after .operator rect { fill: #dafbe1; stroke: #4ac26b; }
  g.found rect { stroke: #bf8700 !important; stroke-width: 3; }`;

let query = "";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) element.append(child);
  return element;
}
const html = (tag, attributes = {}, children = []) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, children = []) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const numbers = (text) => text.split(",").map(Number);
const counted = (count) => `${count} ${data.unit}${count === 1 ? "" : "s"}`;
const searchable = ([title, name, , keywords]) => [title, name, ...keywords].join("\n").toLowerCase();

// Names differ at their ends, and settings at their beginnings.
function cut(text, room, keepEnd) {
  const letters = [...text];
  if (letters.length <= room) return text;
  return keepEnd ? "…" + letters.slice(1 - room).join("") : letters.slice(0, room - 1).join("") + "…";
}

function drawBox(box, texts, top) {
  const [title, name, details] = texts;
  const [x, y] = numbers(box.centre);
  const [width, height] = box.inches.map((inches) => inches * 72);
  const isOperator = box.kind === OPERATOR;
  const rows = [[title, "title"], ...(name ? [[name, "name"]] : []), ...details.map((text) => [text, "detail"])];
  const fitting = Math.round((height - padding) / line);
  const shown = rows.length > fitting ? [...rows.slice(0, fitting - 1), ["…", "detail"]] : rows;
  const room = Math.round((width - 2 * padding) / character);
  const keepsEnd = (role) => role === "name" || (role === "title" && !isOperator && data.unit !== "rule");
  const found = query && searchable(texts).includes(query) ? " found" : "";
  const corner = `translate(${(x - width / 2).toFixed(1)} ${(top - y - height / 2).toFixed(1)})`;
  return svg("g", { class: (isOperator ? "operator" : "value") + found, transform: corner }, [
    svg("title", {}, [rows.map(([text]) => text).join("\n")]),
    svg("rect", { width: width.toFixed(1), height: height.toFixed(1), rx: isOperator ? 4 : 11 }),
    ...shown.map(([text, role], row) =>
      svg("text", { class: role, x: padding, y: (row + 1) * line + 1 }, [cut(text, room, keepsEnd(role))])),
  ]);
}

function drawArrow(arrow, top) {
  const points = arrow.points.split(" ").map(numbers).map(([x, y]) => [x, Number((top - y).toFixed(1))]);
  // The label sits on the arrow, a little before its head.
  const [[fromX, fromY], [toX, toY]] = points.slice(-2);
  const back = 16 / Math.max(Math.abs(toY - fromY), Math.abs(toX - fromX) / 2, 1);
  const [x, y] = [toX - (toX - fromX) * back, toY - (toY - fromY) * back + 3].map((n) => n.toFixed(1));
  return svg("g", {}, [
    svg("path", { class: "arrow", d: `M${points[0]}C${points.slice(1).join(" ")}` }),
    ...(arrow.label ? [svg("text", { class: "label", x, y }, [arrow.label])] : []),
  ]);
}

// An empty picture of the figure's size, and where each side goes in it.
function frame(figure) {
  const paired = figure.sides.length === 2;
  const y = MARGIN + (paired ? HEADING : 0);
  let x = MARGIN;
  const panels = figure.sides.map((side, index) => {
    const [, , width, height] = numbers(side.bounds);
    const panel = { side, x, y, height, role: paired ? ["before", "after"][index] : "" };
    x += Math.max(width, GAP) + GAP;
    return panel;
  });
  const width = Math.ceil(x - GAP + MARGIN);
  const height = Math.ceil(y + Math.max(...panels.map((panel) => panel.height)) + MARGIN);
  return { panels, picture: svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }) };
}

const pictureStyle = () => svg("style", {}, [PICTURE_STYLE]);
const arrowHead = () =>
  svg("marker", { id: "head", markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: "auto" }, [
    svg("path", { d: "M0 0L7 3.5L0 7z", fill: "#818b98" }),
  ]);

class FigureView {
  constructor(figure) {
    this.places = figure.places;
    this.listed = this.places;
    Object.assign(this, frame(figure));
    this.tally = html("span");
    this.choice = html("select", { "aria-label": "Place" });
    this.choice.hidden = this.tally.hidden = data.unit === "rule";
    this.choice.onchange = () => this.draw();
    const save = html("button", {}, ["Save as SVG"]);
    save.onclick = () => this.save();
    const canvas = html("div", { class: "canvas", title: "Double-click to switch between fitted and full size" }, [this.picture]);
    canvas.ondblclick = () => canvas.classList.toggle("full");
    this.element = html("figure", {}, [html("figcaption", {}, [this.tally, this.choice, save]), canvas]);
    views.set(this.element, this);
  }

  // Keeps the places that the search finds. They are drawn when they come into view.
  filter(keepAll) {
    const isFound = (place) => (place.words ??= place.texts.flat().map(searchable).join("\n")).includes(query);
    this.listed = keepAll ? this.places : this.places.filter(isFound);
    this.element.hidden = this.listed.length === 0;
    observer.unobserve(this.element);
    observer.observe(this.element);
    return this.listed.length;
  }

  reveal() {
    const more = this.listed.length > MOST_LISTED ? `; the first ${MOST_LISTED} are listed` : "";
    this.tally.textContent = counted(this.listed.length) + more;
    this.choice.replaceChildren(...this.listed.slice(0, MOST_LISTED).map((place) => html("option", {}, [place.name])));
    this.draw();
  }

  draw() {
    const { texts } = this.listed[this.choice.selectedIndex];
    const sides = this.panels.map(({ side, x, y, height, role }, index) =>
      svg("g", { class: role, transform: `translate(${x} ${y})` }, [
        svg("text", { class: "heading", y: -HEADING / 2 }, [role]),
        ...side.arrows.filter((arrow) => arrow.points).map((arrow) => drawArrow(arrow, height)),
        ...side.boxes.map((box, position) => drawBox(box, texts[index][position], height)),
      ]));
    this.picture.replaceChildren(svg("rect", { class: "paper", width: "100%", height: "100%", rx: 6 }), ...sides);
  }

  standalone() {
    const copy = this.picture.cloneNode(true);
    copy.prepend(pictureStyle(), arrowHead());
    return new XMLSerializer().serializeToString(copy);
  }

  save() {
    const href = "data:image/svg+xml," + encodeURIComponent(this.standalone());
    html("a", { href, download: `${data.unit}.svg` }).click();
  }
}

class GroupView {
  constructor(group, index) {
    this.name = group.name.toLowerCase();
    this.figures = group.figures.map((figure) => new FigureView(figure));
    this.tallies = [html("span", { class: "tally" }), html("span", { class: "tally" })];
    this.link = html("a", { href: `#group-${index}` }, [html("span", {}, [group.name]), this.tallies[0]]);
    this.element = html("section", { id: `group-${index}` }, [
      html("h2", {}, [group.name, this.tallies[1]]),
      ...(group.source ? [html("pre", {}, [group.source])] : []),
      ...this.figures.map((figure) => figure.element),
    ]);
  }

  filter() {
    const count = this.figures.reduce((sum, figure) => sum + figure.filter(this.name.includes(query)), 0);
    this.element.hidden = this.link.hidden = count === 0;
    for (const tally of this.tallies) tally.textContent = data.unit === "rule" ? "" : `×${count}`;
    return count;
  }
}

const views = new Map();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || target.hidden) continue;
    observer.unobserve(target);
    views.get(target).reveal();
  }
}, { rootMargin: "1500px" });

const groups = data.groups.map((group, index) => new GroupView(group, index));
const search = document.getElementById("search");
const summary = document.getElementById("summary");

function update() {
  query = search.value.trim().toLowerCase();
  const count = groups.reduce((sum, group) => sum + group.filter(), 0);
  document.getElementById("count").textContent = counted(count) + (query ? " found" : "");
}

document.title = document.querySelector("h1").textContent = data.title;
summary.querySelector("pre").textContent = data.summary;
summary.hidden = !data.summary;
summary.open = data.unit === "part" || groups.length === 0;
document.body.append(svg("svg", { width: 0, height: 0 }, [pictureStyle(), arrowHead()]));
fill(document.querySelector("nav"), {}, groups.map((group) => group.link));
fill(document.querySelector("main"), {}, groups.map((group) => group.element));
search.oninput = update;
update();
