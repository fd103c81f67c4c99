// Everything on the page is made here, so users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/** `name` is a verb and then its object. It lets the focus find the button after a redraw. */
export function button(name, properties, ...children) {
  return element("button", { type: "button", "data-name": name, ...properties }, ...children);
}

export const heading = (...words) => element("h1", { "data-name": "heading", tabindex: -1 }, words);

export const quiet = (...words) => element("p", { class: "quiet" }, words);

/** Isolated, so that right-to-left marks in one name cannot reorder its neighbours. */
export const text = (value) => element("bdi", {}, String(value));

export const nameOf = (item) => item.title || String(item.item_id);

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Such as: a, b and c. */
export const listed = (parts) =>
  parts.map((part, n) => [n === 0 ? "" : n === parts.length - 1 ? " and " : ", ", part]);

export const percent = (share) => `${Math.round(100 * share) || (share > 0 ? "<1" : 0)}%`;

/** In the reader's own time zone. */
export function moment(iso) {
  const date = new Date(iso);
  const words = isNaN(date) ? iso : date.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return element("time", { datetime: iso }, words);
}

/** `randomUUID` is missing from pages that come over plain HTTP. */
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
