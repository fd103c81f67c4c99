// What surrounds the list: whose it is, the tags that steer it, and other people.

import { button, counted, element, text } from "./dom.js";
import { becomeUser, exclude, go, include } from "./place.js";

const MOST_HELD = 8;

export function asker({ place, profile, titleOf, writes, unsave }) {
  const thing = (id, remove) =>
    element(
      "li",
      { class: "item" },
      button(`open ${id}`, { class: "link", onclick: () => go({ similar: id }) }, text(titleOf(id))),
      remove && button(`remove ${id}`, { class: "cross", "aria-label": `Remove ${titleOf(id)}`, onclick: remove }, "×"),
    );
  const things = (title, rows) =>
    rows.length > 0 && [element("h3", {}, title), element("ul", { class: "things" }, rows)];
  const picks = things("Picked", place.picks.map((id) => thing(id, () => exclude("picks", id))));
  const dismissed =
    place.hidden.length > 0 &&
    button("restore", { class: "link quiet", onclick: () => go({ hidden: [] }) }, `Bring back ${place.hidden.length} dismissed`);
  if (place.user === null) {
    const hint = "Pick items or tags that you like, and the list follows. Nothing is stored.";
    return [who("?", "A visitor", "No account"), picks || element("p", { class: "quiet" }, hint), dismissed];
  }
  const [items, friends] = [profile?.item_count ?? 0, profile?.friend_count ?? 0];
  const held = (profile?.items ?? []).slice(0, MOST_HELD);
  return [
    who([...place.user][0], place.user, `${counted(items, "item")} · ${counted(friends, "friend")}`),
    picks,
    things("Saved", held.map((item) => thing(item.item_id, writes && (() => unsave(item))))),
    items > held.length && element("p", { class: "quiet" }, `and ${counted(items - held.length, "more", "more")}`),
    !items && element("p", { class: "quiet" }, "Nothing saved yet. The first save starts the walk."),
    dismissed,
  ];
}

const who = (initial, name, facts) =>
  element(
    "div",
    { class: "who" },
    element("span", { class: "avatar", "aria-hidden": true }, initial),
    element("div", {}, element("h2", {}, text(name)), element("p", { class: "quiet" }, facts)),
  );

export function others({ place, people }) {
  const chips = people.map(({ user_id: user }) =>
    button(`person ${user}`, { class: "chip person", onclick: () => becomeUser(user) }, text(user)),
  );
  const isVisitor = place.user === null;
  return [
    chips.length > 0 && [
      element("h3", {}, isVisitor ? "Or see someone's list" : "People with similar taste"),
      element("div", { class: "chips" }, chips),
    ],
    !isVisitor && button("visit", { class: "link quiet", onclick: () => becomeUser(null) }, "Start over as a visitor"),
  ];
}

export function lead({ place, titleOf, items }) {
  const heading = (...words) => element("h1", { id: "heading", tabindex: -1 }, words);
  if (place.similar !== null) {
    const back = button("back", { onclick: () => go({ similar: null }) }, "← Back to the list");
    return [heading("More like ", text(titleOf(place.similar))), back];
  }
  if (place.user !== null) return heading("Recommended for ", text(place.user));
  return heading(items.some((item) => item.source === "walk") ? "Recommended for you" : "Popular now");
}

export function steering({ place, tags }) {
  const names = [...new Set([...tags.map((each) => each.tag), ...place.tags])];
  if (place.similar !== null || !names.length) return [];
  const chips = names.map((tag) => {
    const isOn = place.tags.includes(tag);
    const onclick = () => (isOn ? exclude : include)("tags", tag);
    return button(`steer ${tag}`, { class: "chip tag", "aria-pressed": isOn, onclick }, text(tag));
  });
  const only = element("input", {
    type: "checkbox",
    "data-name": "only",
    checked: place.only ? "" : undefined,
    onchange: (event) => go({ only: event.target.checked }),
  });
  return element(
    "div",
    { class: "chips", role: "group", "aria-label": "Steer by tag" },
    element("span", { class: "quiet" }, "Steer by tag"),
    chips,
    place.tags.length > 0 && element("label", {}, only, "only these"),
  );
}
