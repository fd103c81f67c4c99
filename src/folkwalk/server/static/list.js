// The screen of a list: a user's, a visitor's, or the items like one.

import { get, post } from "./api.js";
import { button, element, heading, listed, nameOf, quiet, randomId, text } from "./dom.js";
import { filters, rulesOf } from "./filters.js";
import { amend, backToList, excluding, go, including, LONGEST, PAGE } from "./place.js";
import { row } from "./rows.js";

const SESSION = `visitor-${randomId()}`;
const PICK_GAP_MS = 60_000;

/** Picks are a session's events. The address has only their order, so they are dated a minute apart. */
function questionAt({ user, picks, tags, only, hidden, rules }) {
  const asker = user ?? (picks.length ? SESSION : null);
  const recent = picks.map((item_id, n) => {
    const timestamp = new Date(Date.now() - PICK_GAP_MS * (picks.length - 1 - n)).toISOString();
    return { user_id: asker, item_id, event: "pick", timestamp };
  });
  const session = picks.length ? { recent } : {};
  return { ...rulesOf(rules), user: asker, ...session, tags, tagged: only ? tags : null, deny: hidden };
}

async function answersAt(place) {
  // One more than is shown tells whether there are more.
  const options = { k: Math.min(place.rows + 1, LONGEST), why: true };
  if (place.similar !== null) {
    const rules = Object.entries(rulesOf(place.rules)).map(([rule, each]) => [rule, JSON.stringify(each)]);
    const query = [...Object.entries({ item: place.similar, ...options }), ...rules, ...place.hidden.map((id) => ["deny", id])];
    return get("similar-items", query);
  }
  const question = questionAt(place);
  const [list, offer] = await Promise.all([post("recommend", { ...question, ...options }), post("steering", question)]);
  return { ...list, offer, question };
}

let before = null;

export async function listScreen(asked) {
  const { items: found, ignored = [], offer, question } = await answersAt(asked);
  const items = found.slice(0, asked.rows);
  const ids = [...items.map((item) => item.item_id), asked.similar ?? []].flat();
  const known = (await post("marks", { user: asked.user, items: ids })).items;
  const marks = new Map(known.map((item) => [String(item.item_id), { mark: item.mark, verb: item.verb }]));
  for (const id of asked.picks) marks.set(id, { mark: "picked", verb: "picked" });

  return async (page) => {
    const { place } = page;
    const subject = JSON.stringify([place.user, place.similar]);
    const earlier = before?.subject === subject ? before.marks : marks;
    const rows = await Promise.all(
      items.map((item) => {
        const id = String(item.item_id);
        return row(item, { ...page, question, ...marks.get(id), isNew: !earlier.has(id) });
      }),
    );
    before = { subject, marks };
    return [
      place.similar === null ? heading(title(place, items)) : lead("More like ", text(nameOf(known.at(-1)))),
      offer && steering(place, offer),
      filters(place),
      offer && notes(offer, ignored),
      element("ol", { id: "list" }, rows),
      element("div", { class: "more" }, ending(place, items, found[items.length])),
    ];
  };
}

function title({ user }, items) {
  if (user !== null) return ["Recommended for ", text(user)];
  return items.length && items.every((item) => item.source === "popular") ? "Popular now" : "Recommended for you";
}

/** The top of any screen but the list. */
export const lead = (...words) =>
  element("div", { class: "lead" }, heading(words), button("back", { onclick: backToList }, "← Back to the list"));

function steering(place, offer) {
  const chips = [...place.tags, ...offer.tags].map((tag) => {
    const isOn = place.tags.includes(tag);
    const onclick = () => go((isOn ? excluding : including)("tags", tag));
    return button(`steer ${tag}`, { class: "chip tag", "aria-pressed": isOn, onclick }, text(tag));
  });
  const only = element("input", {
    type: "checkbox",
    "data-name": "only",
    checked: place.only ? "" : undefined,
    onchange: (event) => go({ only: event.target.checked }),
  });
  return (
    chips.length > 0 &&
    element(
      "div",
      { class: "chips", role: "group", "aria-label": "Steer by tag" },
      element("span", { class: "quiet" }, "Steer by tag"),
      chips,
      place.tags.length > 0 && element("label", {}, only, "only these"),
    )
  );
}

function notes({ spent }, unknown) {
  const note = (tags, ...words) => tags.length > 0 && element("p", { class: "note quiet" }, words, listed(tags.map(text)), ".");
  return [
    note(unknown, "Nothing is tagged "),
    note(spent.filter((tag) => !unknown.map(String).includes(tag)), "Nothing is left to list that is tagged "),
  ];
}

function ending(place, items, next) {
  if (next) {
    const onclick = () => amend({ rows: Math.min(place.rows + PAGE, LONGEST) }, { scroll: scrollY, focus: `row ${next.item_id}` });
    return button("more", { onclick }, "Show more");
  }
  if (items.length === LONGEST) return quiet(`This page lists the first ${LONGEST}.`);
  const isNarrowed = (place.only && place.similar === null) || place.rules !== null;
  return quiet(items.length ? "That is all" : "Nothing is left to list", isNarrowed ? " under these filters." : ".");
}
