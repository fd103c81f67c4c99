// A spot is where the reader is on a screen: how far down, and at which control.

const all = (selector) => [...document.querySelectorAll(selector)];

function isInView(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

export function presentSpot() {
  const focused = document.activeElement;
  if (!focused.dataset.name || !isInView(focused)) return { scroll: scrollY };
  const row = focused.closest("[id] > li");
  const place = row && { list: row.parentNode.id, index: [...row.parentNode.children].indexOf(row) };
  return { scroll: scrollY, focus: focused.dataset.name, typed: focused.value, ...place };
}

/** The same control, or else its like in the row that has taken its row's place. */
function controlAt({ focus, list, index }) {
  const same = all("[data-name]").find((node) => node.dataset.name === focus);
  const rows = list ? all(`#${list} > li`) : [];
  const controls = [...((rows[index] ?? rows.at(-1))?.querySelectorAll("button") ?? [])];
  const verb = (name) => name.split(" ")[0];
  return same ?? controls.find((node) => verb(node.dataset.name ?? "") === verb(focus ?? "")) ?? controls[0];
}

/** A spot with no `scroll` or `focus` is a first visit, which starts at the open row if it has one. */
export function goToSpot(spot, { keepsFocus }) {
  if (spot.scroll !== undefined) scrollTo(0, spot.scroll);
  const control = controlAt(spot);
  const open = spot.scroll === undefined && !control && document.querySelector("#list > li:has(.panel)");
  if (open) open.scrollIntoView({ block: "center" });
  else if (spot.scroll === undefined && !control) return scrollTo(0, 0);
  if (keepsFocus) return;
  const target = control ?? (open || all("h1, #list > li").find(isInView));
  target?.focus({ preventScroll: true });
  control?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (spot.typed && control?.type === "text") control.value = spot.typed;
}
