// The picture of the paths to an item: the asker's own things, the routes, and the item.

import { counted, element, nameOf, percent, quiet, text } from "./dom.js";
import { about } from "./routes.js";

const MOST_ROUTES = 4;
const PLAIN_LINE = 0.2;
const KINDS = ["item", "tag", "person", "route"];

/** It shows all that the row's sentence names. `routes` is null where only that much is known. */
export function picture(item, routes) {
  const helpful = (routes ?? []).filter((route) => route.share > 0);
  const sum = (some) => some.reduce((total, route) => total + route.share, 0);
  const target = node("target", nameOf(item));
  const named = thingsIn(item);
  if (!helpful.length && item.because_status) named.push(["status", "person", `It is ${item.because_status}`]);
  const things = new Map(named.map(([key, ...look]) => [key, node(...look)]));
  const middle = [];
  const edges = [];

  function connect(some, label, meaning) {
    const share = sum(some) / sum(helpful);
    const to = node("route", label, percent(share), meaning);
    const keys = new Set(some.flatMap(thingsIn).map(([key]) => key).filter((key) => things.has(key)));
    if (!keys.size) {
      const [kind, origin] = about(some[0].route).origin;
      if (!things.has(origin)) things.set(origin, node(kind, origin));
      keys.add(origin);
    }
    edges.push(...[...keys].map((key) => ({ from: things.get(key), to, strength: share / keys.size })));
    edges.push({ from: to, to: target, strength: share });
    middle.push(to);
  }

  const shown = helpful.length === MOST_ROUTES + 1 ? helpful.length : MOST_ROUTES;
  for (const route of helpful.slice(0, shown)) connect([route], route.route, about(route.route).meaning);
  if (helpful.length > shown) connect(helpful.slice(shown), counted(helpful.length - shown, "other route"));
  for (const from of things.values()) {
    if (!edges.some((edge) => edge.from === from)) edges.push({ from, to: target, strength: PLAIN_LINE });
  }
  if (!edges.length) return quiet(item.source === "popular" ? "No path leads here. It only fills up the list." : "No one thing of yours stands out for it.");

  const own = KINDS.flatMap((kind) => [...things.values()].filter((each) => each.dataset.kind === kind));
  const columns = [own, middle, [target]].filter((nodes) => nodes.length);
  const lines = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  lines.setAttribute("aria-hidden", true);
  const graph = element("div", { class: "graph" }, lines, columns.map((nodes) => element("div", {}, nodes)));
  new ResizeObserver(() => draw(lines, edges)).observe(graph);
  const caption = middle.length ? "Each route's share of what raised the score, and what fed it." : "What led to it most.";
  return element("figure", { "aria-label": "Paths to this item" }, graph, element("figcaption", {}, caption));
}

/** A key, a kind, a label and a hint for each. */
function thingsIn(reasons) {
  const friends = reasons.because_friends;
  return [
    ...reasons.because_items.map((id, n) => [`item ${id}`, "item", reasons.because_titles[n] || id, reasons.because_events[n]]),
    ...reasons.because_tags.map((tag) => [`tag ${tag}`, "tag", tag, "tag"]),
    ...(friends ? [["friends", "person", counted(friends, "friend"), friends === 1 ? "has it" : "have it"]] : []),
  ];
}

const node = (kind, label, hint, meaning) =>
  element("div", { class: `node ${kind}`, "data-kind": kind }, text(label), hint && element("small", {}, text(hint)), meaning && element("p", {}, meaning));

function draw(lines, edges) {
  const origin = lines.getBoundingClientRect();
  const middle = (box) => box.top + box.height / 2 - origin.top;
  const paths = edges.map(({ from, to, strength }) => {
    const [start, end] = [from.getBoundingClientRect(), to.getBoundingClientRect()];
    const [x1, y1, x2, y2] = [start.right - origin.left, middle(start), end.left - origin.left, middle(end)];
    const bend = (x1 + x2) / 2;
    const path = document.createElementNS(lines.namespaceURI, "path");
    path.setAttribute("d", `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`);
    path.setAttribute("class", from.dataset.kind);
    path.setAttribute("stroke-width", 1.25 + 9 * strength);
    return path;
  });
  lines.replaceChildren(...paths);
}
