// All that the page shows is in its address, so that links, Reload and Back bring the same page.

export const PAGE = 10;
export const LONGEST = 100;

const SCREEN = { view: null, similar: null, rows: PAGE, why: null, tagging: null, page: 1 };
const START = { user: null, picks: [], hidden: [], tags: [], only: false, rules: null, ...SCREEN };

export function here() {
  const query = new URLSearchParams(location.hash.slice(1));
  const many = (name) => [...new Set(query.getAll(name).filter((value) => value.trim()))];
  const one = (name) => many(name)[0] ?? null;
  const count = (name, most) => Math.min(Math.max(parseInt(one(name)) || 0, START[name]), most);
  return {
    user: one("user"),
    picks: many("picks"),
    hidden: many("hidden"),
    tags: many("tags"),
    only: query.has("only") && many("tags").length > 0,
    rules: one("rules"),
    view: ["history", "status"].find((view) => view === one("view")) ?? null,
    similar: one("similar"),
    rows: count("rows", LONGEST),
    why: one("why"),
    tagging: one("tagging"),
    page: count("page", 1e6),
  };
}

export function addressOf(place) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ ...place, only: place.only && place.tags.length > 0 })) {
    if (value !== START[name]) [value].flat().forEach((each) => query.append(name, each));
  }
  return `#${query}`;
}

export const isTheList = (place) => place.view === null && place.similar === null;

let page;

/** `show(spot)` draws the address, and gives whether it could. `note()` stores the present spot. */
export function follow(show, note) {
  page = { show, note };
  history.scrollRestoration = "manual";
  const arrive = () => show(history.state?.spot ?? {});
  addEventListener("popstate", arrive);
  arrive();
}

/** A step that Back takes back. With no `spot`, the focus and the scrolling stay as they are. */
export function go(changes, spot, list = history.state?.list) {
  page.note();
  const address = addressOf({ ...here(), ...changes });
  if (address !== addressOf(here())) history.pushState({ spot, list }, "", address);
  return page.show(spot);
}

/** A change of detail, which Back passes over. */
export function amend(changes, spot) {
  history.replaceState(history.state, "", addressOf({ ...here(), ...changes }));
  return page.show(spot);
}

export const reload = () => page.show(undefined, { afresh: true });

export const TOP = { focus: "heading", scroll: 0 };

/** Another screen. It remembers the list that was left, for `backToList`. */
export function visit(screen) {
  page.note();
  const { rows, why } = here();
  const list = isTheList(here()) ? { rows, why, spot: history.state?.spot } : undefined;
  return go({ ...SCREEN, ...screen }, TOP, list);
}

export function backToList() {
  const { spot = TOP, ...details } = history.state?.list ?? {};
  return go({ ...SCREEN, ...details }, spot);
}

export const becomeUser = (user) => go({ ...START, user: user === null ? null : String(user) }, TOP, null);

export const including = (name, value) => ({ [name]: [...new Set([...here()[name], String(value)])] });

export const excluding = (name, value) => ({ [name]: here()[name].filter((each) => each !== String(value)) });

/** The changes that lead to the list from any other screen. */
export const onTheList = () => (isTheList(here()) ? {} : SCREEN);
