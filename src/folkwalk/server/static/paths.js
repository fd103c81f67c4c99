// The picture of the paths to an item: the asker's own things, the routes, and the item.

import { counted, element, nameOf, percent, text } from "./dom.js";

const MOST_ROUTES = 4;
const MOST_THINGS = 6;

/** `routes` is null where only the reasons on the item's own row are known. */
export function picture(item, routes, lead) {
  const helpful = (routes ?? []).filter((route) => route.share > 0);
  const total = helpful.reduce((sum, route) => sum + route.share, 0);
  const target = node("target", nameOf(item));
  const things = new Map();
  const middle = [];
  const edges = [];

  function connect(reasons, to, strength) {
    for (const [kind, label, hint] of thingsIn(reasons, lead)) {
      const key = `${kind} ${label}`;
      if (!things.has(key) && things.size < MOST_THINGS) things.set(key, node(kind, label, hint));
      if (things.has(key)) edges.push({ from: things.get(key), to, kind, strength });
    }
  }

  for (const route of helpful.slice(0, MOST_ROUTES)) {
    const share = route.share / total;
    middle.push(node("route", route.route, percent(share)));
    connect(route, middle.at(-1), share / 2);
    edges.push({ from: middle.at(-1), to: target, kind: "route", strength: share });
  }
  const rest = helpful.slice(MOST_ROUTES);
  if (rest.length) {
    const share = rest.reduce((sum, route) => sum + route.share, 0) / total;
    middle.push(node("route", counted(rest.length, "other route"), percent(share)));
    edges.push({ from: middle.at(-1), to: target, kind: "route", strength: share });
  }
  if (routes === null) connect(item, target, 0.2);
  if (!edges.length) return element("p", { class: "quiet" }, item.source === "popular" ? "No path leads here. It is popular, and fills up the list." : item.why);

  const kinds = ["item", "tag", "person"];
  const own = kinds.flatMap((kind) => [...things.values()].filter((n) => n.classList.contains(kind)));
  const columns = [own, middle, [target]].filter((nodes) => nodes.length);
  const lines = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  lines.setAttribute("aria-hidden", true);
  const graph = element("div", { class: "graph" }, lines, columns.map((nodes) => element("div", {}, nodes)));
  new ResizeObserver(() => draw(lines, edges)).observe(graph);
  const caption = routes ? "Each route's share of what raised the score, and what fed it most." : "What led to it most.";
  return element("figure", { "aria-label": "Paths to this item" }, graph, element("figcaption", {}, caption));
}

function thingsIn(reasons, lead) {
  const friends = reasons.because_friends;
  return [
    ...reasons.because_items.map((id, n) => ["item", reasons.because_titles[n] || id, lead(id)]),
    ...reasons.because_tags.map((tag) => ["tag", tag, "tag"]),
    ...(friends ? [["person", counted(friends, "friend"), friends === 1 ? "has it" : "have it"]] : []),
  ];
}

const node = (kind, label, hint) =>
  element("div", { class: `node ${kind}` }, text(label), hint && element("small", {}, hint));

function draw(lines, edges) {
  const origin = lines.getBoundingClientRect();
  const middle = (box) => box.top + box.height / 2 - origin.top;
  const paths = edges.map(({ from, to, kind, strength }) => {
    const [start, end] = [from.getBoundingClientRect(), to.getBoundingClientRect()];
    const [x1, y1, x2, y2] = [start.right - origin.left, middle(start), end.left - origin.left, middle(end)];
    const bend = (x1 + x2) / 2;
    const path = document.createElementNS(lines.namespaceURI, "path");
    path.setAttribute("d", `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}`);
    path.setAttribute("class", kind);
    path.setAttribute("stroke-width", 1.25 + 9 * strength);
    return path;
  });
  lines.replaceChildren(...paths);
}
