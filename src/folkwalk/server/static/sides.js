// What stands beside each screen: whose page it is, what they did lately, and other people.

import { get, post, unlessUnknown } from "./api.js";
import { button, counted, element, nameOf, quiet, text } from "./dom.js";
import { kindOf, removal, visits } from "./history.js";
import { becomeUser, excluding, go, visit } from "./place.js";

const LATEST_VISITS = 6;
const LATEST_ENTRIES = 60;
const PEOPLE = 6;

export async function sides({ user, picks, hidden }) {
  const about = (path, k) => user !== null && get(path, { user, k }).catch(unlessUnknown);
  const [profile, past, people, kept] = await Promise.all([
    about("users", 1),
    about("history", LATEST_ENTRIES),
    user === null ? get("search", { k: PEOPLE }) : about("similar-users", PEOPLE),
    picks.length + hidden.length > 0 && post("marks", { items: [...picks, ...hidden] }),
  ]);
  const known = new Map((kept.items ?? []).map((item) => [String(item.item_id), item]));
  return (page) => [
    [
      who(user, profile),
      inAddress("picks", "Picked, in order", "Remove", picks, known),
      inAddress("hidden", "Dismissed", "Bring back", hidden, known),
      user === null && !picks.length && quiet("Pick items or tags that you like, and the list follows. Nothing is stored."),
      past && latest(past, page),
    ],
    others(user, people?.users ?? []),
  ];
}

function who(user, profile) {
  const sizes = profile && `${counted(profile.item_count, "item")} · ${counted(profile.friend_count, "friend")}`;
  const [initial, name, facts] = user === null ? ["?", "A visitor", "No account"] : [[...user][0], user, sizes ?? "Nobody has this name yet"];
  return element(
    "div",
    { class: "who" },
    element("span", { class: "avatar", "aria-hidden": true }, initial),
    element("div", {}, element("h2", {}, text(name)), quiet(facts)),
  );
}

const things = (id, title, rows) =>
  rows.length > 0 && [element("h3", {}, title), element("ol", { id, class: "things" }, rows)];

const opener = (item, key = item.item_id) =>
  button(`open ${key}`, { class: "link", onclick: () => visit({ similar: item.item_id }) }, text(nameOf(item)));

function inAddress(name, title, verb, ids, known) {
  const rows = ids.map((id) => {
    const item = known.get(id);
    const label = `${verb} ${item ? nameOf(item) : id}`;
    const cross = button(`drop ${id}`, { class: "cross", "aria-label": label, title: verb, onclick: () => go(excluding(name, id)) }, "×");
    return element("li", { class: "item" }, item ? opener(item) : [text(id), element("small", {}, "not found")], cross);
  });
  return things(name, title, rows);
}

function latest({ entries, count }, { place, writes }) {
  if (!count) return writes && quiet("The first save starts the walk.");
  if (place.view === "history") return null;
  const rows = visits(entries).slice(0, LATEST_VISITS).map((each) => {
    const kind = kindOf(each.entries[0]);
    const cross = writes && removal(place.user, each, { class: "cross" }, "×");
    const hint = kind !== "save" && element("small", {}, text(kind));
    return element("li", { class: kind === "dismissal" ? "failed" : "item" }, opener(each.item, each.key), hint, cross);
  });
  return [
    things("latest", "History", rows),
    button("history", { onclick: () => visit({ view: "history" }) }, `See all ${counted(count, "entry", "entries")}`),
  ];
}

function others(user, people) {
  const chips = people.map(({ user_id: id }) =>
    button(`person ${id}`, { class: "chip person", onclick: () => becomeUser(id) }, text(id)),
  );
  return [
    chips.length > 0 && [
      element("h3", {}, user === null ? "Or see someone's list" : "People with similar taste"),
      element("div", { class: "chips" }, chips),
    ],
    user !== null && button("visit", { class: "link quiet", onclick: () => becomeUser(null) }, "Start over as a visitor"),
  ];
}
