// The screen of a user's history: every event and tag, newest first, and a way to remove each.

import { get } from "./api.js";
import { isDismissal, remove } from "./changes.js";
import { button, counted, element, listed, moment, nameOf, quiet, text } from "./dom.js";
import { lead } from "./list.js";
import { go, TOP } from "./place.js";
import { title } from "./rows.js";

const ENTRIES_A_PAGE = 50;

export async function historyScreen({ user, page: asked }) {
  if (user === null) return () => [lead("History"), quiet("A visitor has none: nothing is stored.")];
  const fetched = (page) => get("history", { user, k: ENTRIES_A_PAGE, offset: ENTRIES_A_PAGE * (page - 1) });
  const first = await fetched(asked);
  const pages = Math.ceil(first.count / ENTRIES_A_PAGE) || 1;
  const page = Math.min(asked, pages);
  const { entries, count } = page === asked ? first : await fetched(page);
  const turn = (label, to) => to >= 1 && to <= pages && button(label, { onclick: () => go({ page: to }, TOP) }, label);
  return ({ writes }) => [
    lead("History of ", text(user)),
    quiet(count ? `${counted(count, "entry", "entries")}, newest first.` : "Nothing yet."),
    element("ol", { id: "list", class: "history" }, visits(entries).map((visit) => visitRow(user, visit, writes))),
    pages > 1 && element("nav", { class: "more", "aria-label": "Pages" }, turn("Newer", page - 1), quiet(`Page ${page} of ${pages}`), turn("Older", page + 1)),
  ];
}

/** Entries on one item at one time go together. */
export function visits(rows) {
  const found = [];
  for (const { entry, ...item } of rows) {
    const key = JSON.stringify([item.item_id, entry.timestamp]);
    if (found.at(-1)?.key !== key) found.push({ key, item, time: entry.timestamp, entries: [] });
    found.at(-1).entries.push(entry);
  }
  return found;
}

export function kindOf(entry) {
  if (entry.tag !== undefined) return "tag";
  return entry.event ?? (entry.rating !== undefined ? "rating" : isDismissal(entry) ? "dismissal" : "save");
}

const figure = (number) => number.toLocaleString("en", { maximumSignificantDigits: 7 });

function labelOf(entry) {
  if (entry.tag !== undefined) return entry.tag;
  const isRated = entry.rating !== undefined;
  const amount = isRated ? ` ${figure(entry.rating)}` : entry.weight > 0 && entry.weight !== 1 ? ` × ${figure(entry.weight)}` : "";
  return kindOf(entry) + amount + (isRated && isDismissal(entry) ? ", a dismissal" : "");
}

export function removal(user, { key, item, entries }, properties, ...label) {
  const tags = entries.filter((entry) => entry.tag !== undefined);
  const events = entries.filter((entry) => entry.tag === undefined).map((entry) => `the ${kindOf(entry)}`);
  const parts = [...events, ...(tags.length > 1 ? [`${tags.length} tags`] : tags.map((entry) => `the tag ${entry.tag}`))];
  const name = `Remove ${listed(parts).flat().join("")} from ${nameOf(item)}`;
  const onclick = () => remove(user, item, entries, listed(parts.map(text)));
  return button(`${properties.class ?? "remove"} ${key} ${name}`, { "aria-label": name, onclick, ...properties }, label);
}

function visitRow(user, visit, writes) {
  const chips = visit.entries.map((entry) =>
    element(
      "span",
      { class: `chip ${entry.tag !== undefined ? "tag" : isDismissal(entry) ? "failed" : "item"}` },
      text(labelOf(entry)),
      writes && visit.entries.length > 1 && removal(user, { ...visit, entries: [entry] }, { class: "cross" }, "×"),
    ),
  );
  return element(
    "li",
    { "data-item": visit.item.item_id, "data-name": `row ${visit.key}`, tabindex: -1 },
    element("div", { class: "what" }, element("h2", {}, title(visit.item)), element("div", { class: "chips" }, chips)),
    element("div", { class: "actions" }, quiet(visit.time ? moment(visit.time) : "no date"), writes && removal(user, visit, {}, "Remove")),
  );
}
