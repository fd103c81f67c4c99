// Everything on the page is made here, so users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(2).filter((child) => child || child === 0);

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

/** `name` lets the focus find the button again once the page has been redrawn. */
export function button(name, properties, ...children) {
  return element("button", { type: "button", "data-name": name, ...properties }, ...children);
}

/** Isolated, so that right-to-left marks in one name cannot reorder its neighbours. */
export const text = (value) => element("bdi", {}, String(value));

export const nameOf = (item) => item.title || String(item.item_id);

export const counted = (count, one, many = `${one}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

let toastTimer;

export function toast(message, undo) {
  const hide = () => fill(byId("toast"));
  const onclick = () => (hide(), undo());
  const undoButton = undo && button("undo", { onclick }, "Undo");
  fill(byId("toast"), element("div", {}, element("span", {}, message), undoButton));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hide, 8000);
}
