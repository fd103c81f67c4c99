// One item of a list, with what can be done to it.

import { get, post, unlessUnknown } from "./api.js";
import { bringBack, dismiss, keepInAddress, save, tag } from "./changes.js";
import { button, element, nameOf, quiet, text } from "./dom.js";
import { picture } from "./paths.js";
import { amend, visit } from "./place.js";

const CLOSED = { why: null, tagging: null };

/** `mark` is what the asker has done with the item, if anything, and `verb` is the word for it. */
export async function row(item, page) {
  const { place, writes, mark, verb } = page;
  const id = String(item.item_id);
  const action = (label, onclick, more = {}) =>
    button(`${label} ${id}`, { onclick, "aria-label": `${label}: ${nameOf(item)}`, ...more }, label);
  const opener = (label, part, spot) => {
    const isOpen = place[part] === id;
    const onclick = () => (isOpen ? amend(CLOSED) : amend({ ...CLOSED, [part]: id }, spot?.()));
    return action(label, onclick, { "aria-expanded": isOpen });
  };
  const primary = (label, onclick) => action(label, onclick, { class: "primary" });
  const verdicts = writes
    ? [
        opener("Tag", "tagging", () => ({ scroll: scrollY, focus: `type ${id}` })),
        mark === "dismissed" ? action("Bring back", () => bringBack(place.user, item)) : action("Dismiss", () => dismiss(place.user, item)),
        mark !== "saved" && primary("Save", () => save(place.user, item)),
      ]
    : mark !== "picked" && [
        action("Dismiss", () => keepInAddress("hidden", item)),
        primary("Pick", () => keepInAddress("picks", item)),
      ];
  const panel = place.why === id ? await paths(item, page) : writes && place.tagging === id && (await tagger(item, page));
  const isPopular = item.source === "popular";
  const badges = [isPopular && "popular", verb].filter(Boolean).map((word) => element("span", { class: "badge" }, text(word)));
  const classes = [page.isNew && "new", mark === "dismissed" && "dismissed"].filter(Boolean).join(" ");
  return element(
    "li",
    { "data-item": id, "data-name": `row ${id}`, tabindex: -1, class: classes },
    element("span", { class: "rank", "aria-hidden": true }, item.rank),
    element("div", { class: "what" }, element("h2", {}, title(item), badges), !isPopular && element("p", { class: "why" }, text(item.why))),
    element("div", { class: "actions" }, opener("Why", "why"), action("Similar", () => visit({ similar: id })), verdicts),
    panel && element("div", { class: "panel" }, panel),
  );
}

export function title(item) {
  // Any other scheme, such as javascript:, would run or open something of a stranger's choosing.
  if (!/^https?:\/\//i.test(item.url ?? "")) return text(nameOf(item));
  const properties = { href: item.url, target: "_blank", rel: "noopener noreferrer", "data-name": `link ${item.item_id}` };
  return element("a", properties, text(nameOf(item)));
}

async function paths(item, { place, question }) {
  const explained =
    question?.user &&
    !place.tags.length &&
    item.source === "walk" &&
    (await post("explain", { user: question.user, recent: question.recent, item: item.item_id }).catch(unlessUnknown));
  return picture(item, explained ? explained.routes : null);
}

async function tagger(item, { place: { user } }) {
  const suggested = (await get("suggest-tags", { user, item: item.item_id, k: 6 }).catch(unlessUnknown))?.tags ?? [];
  const input = element("input", {
    type: "text",
    "data-name": `type ${item.item_id}`,
    "aria-label": `Tags for ${nameOf(item)}`,
    placeholder: "cosy, rainy day",
    autocapitalize: "none",
    maxlength: 500,
    oninput: () => input.setCustomValidity(""),
  });
  const onsubmit = (event) => {
    event.preventDefault();
    const tags = input.value.split(/[,，、]/).map((each) => each.trim()).filter(Boolean);
    const isPrivate = tags.some((each) => /^\.+[^.]/.test(each));
    input.setCustomValidity(isPrivate ? "A tag that starts with a dot is private, so it would not be kept." : tags.length ? "" : "Type a tag first.");
    if (input.reportValidity()) tag(user, item, tags);
  };
  const chips = suggested.map((each) =>
    button(`give ${each.tag}`, { class: "chip tag", onclick: () => tag(user, item, [each.tag]) }, text(each.tag)),
  );
  return [
    element("form", { class: "chips", onsubmit }, input, element("button", { "data-name": "add" }, "Add"), chips),
    quiet("Put commas between tags. Like a save, a tag makes the item one of ", text(user), "'s."),
  ];
}
