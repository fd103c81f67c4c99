// One item of the list, with what can be done to it.

import { get, unlessUnknown } from "./api.js";
import { button, element, nameOf, text } from "./dom.js";
import { picture } from "./paths.js";
import { go } from "./place.js";

/** `page` says what is on show, and has the actions. */
export async function row(item, page) {
  const id = String(item.item_id);
  const isOpen = page.open?.id === id;
  const action = (label, onclick, more = {}) =>
    button(`${label} ${id}`, { onclick, "aria-label": `${label}: ${nameOf(item)}`, ...more }, label);
  const opener = (label) =>
    action(label, () => page.toggle(id, label), { "aria-expanded": isOpen && page.open.part === label });
  const isHeld = page.held.has(id);
  const actions = [
    opener("Why"),
    action("Similar", () => go({ similar: id })),
    page.writes && opener("Tag"),
    !isHeld && action("Dismiss", () => page.dismiss(item)),
    isHeld
      ? element("span", { class: "badge" }, "saved")
      : action(page.writes ? "Save" : "Pick", () => page.save(item), { class: "primary" }),
  ];
  const panel = isOpen && (page.open.part === "Why" ? await paths(item, page) : await tagger(item, page));
  const isPopular = item.source === "popular";
  return element(
    "li",
    { "data-item": id, class: page.isNew(id) ? "new" : undefined },
    element("span", { class: "rank", "aria-hidden": true }, item.rank),
    element(
      "div",
      { class: "what" },
      element("h3", {}, title(item), isPopular && element("span", { class: "badge" }, "popular")),
      !isPopular && element("p", { class: "why" }, text(item.why)),
    ),
    element("div", { class: "actions" }, actions),
    panel && element("div", { class: "panel" }, panel),
  );
}

function title(item) {
  // Any other scheme, such as javascript:, would run or open something of a stranger's choosing.
  if (!/^https?:\/\//i.test(item.url ?? "")) return text(nameOf(item));
  return element("a", { href: item.url, target: "_blank", rel: "noopener noreferrer" }, text(nameOf(item)));
}

async function paths(item, { place }) {
  const isOwnList = place.user !== null && place.similar === null && !place.tags.length && !place.picks.length;
  const explained =
    isOwnList &&
    item.source === "walk" &&
    (await get("explain", { user: place.user, item: item.item_id }).catch(unlessUnknown));
  const lead = (id) => (place.similar !== null ? "alike" : place.picks.includes(String(id)) ? "picked" : "saved");
  return picture(item, explained ? explained.routes : null, lead);
}

async function tagger(item, page) {
  const query = { user: page.place.user, item: item.item_id, k: 6 };
  const suggested = (await get("suggest-tags", query).catch(unlessUnknown))?.tags ?? [];
  const input = element("input", {
    type: "text",
    "data-name": "new tag",
    "aria-label": `A tag for ${nameOf(item)}`,
    placeholder: "Your own tag",
    autocapitalize: "none",
    pattern: ".*\\S.*",
    required: "",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    page.tag(item, input.value.trim());
  };
  const chips = suggested.map(({ tag }) =>
    button(`give ${tag}`, { class: "chip tag", onclick: () => page.tag(item, tag) }, text(tag)),
  );
  return element("form", { class: "chips", onsubmit }, input, element("button", {}, "Add"), chips);
}
