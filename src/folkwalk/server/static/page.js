// Asks the server about the place in the address, and draws the answer.

import { get, post, unlessUnknown } from "./api.js";
import { button, byId, counted, element, fill, nameOf, text, toast } from "./dom.js";
import { exclude, here, include } from "./place.js";
import { row } from "./rows.js";
import { setUpSearch } from "./search.js";
import { asker, lead, others, steering } from "./sides.js";

const PAGE = 10;
const LONGEST = 100;
const RETRY_MS = 1500;

const titles = new Map();
let info = null;
let length = PAGE;
let open = null;
let subject = null;
let listed = null;
let latest = 0;

function remember(items) {
  for (const item of items) titles.set(String(item.item_id), nameOf(item));
}

/** A link can name items that this tab has not met. */
async function learnTitles(ids) {
  const strangers = ids.filter((id) => id !== null && !titles.has(id));
  if (!strangers.length) return;
  remember((await post("recommend", { allow: strangers, k: strangers.length })).items);
}

function listFor({ user, similar, picks, tags, hidden, only }) {
  const options = { k: length, why: true };
  if (similar !== null) {
    return get("similar-items", [...Object.entries({ item: similar, ...options }), ...hidden.map((id) => ["deny", id])]);
  }
  const tagged = only && tags.length ? tags : null;
  return post("recommend", { user, items: picks, tags, tagged, deny: hidden, ...options });
}

async function gather(place) {
  const about = (path, k) => place.user !== null && get(path, { user: place.user, k }).catch(unlessUnknown);
  const [facts, list, profile, peers, own] = await Promise.all([
    get("info"),
    listFor(place).catch((error) => unlessUnknown(error) ?? { items: [], problem: error.message }),
    about("users", 1000),
    about("similar-users", 6),
    about("suggest-tags", 6),
    learnTitles([...place.picks, place.similar]),
  ]);
  const common = own?.tags?.length ? null : await get("search", { k: 6 });
  info = facts;
  remember([...list.items, ...(profile?.items ?? [])]);
  const people = place.user === null ? common.users : (peers?.users ?? []);
  return { ...list, profile, people, tags: (common ?? own).tags };
}

function actionsFor(place) {
  const writes = place.user !== null && !info.read_only;
  const pair = (item) => ({ user_id: place.user, item_id: item.item_id });

  async function send(event, message, undo) {
    try {
      await post("events", event);
    } catch (error) {
      return toast(error.message);
    }
    toast(message, undo && (() => send(undo, "Undone.")));
    await refresh();
  }

  function mark(item, weight, verb, kept) {
    const message = [`${verb} `, text(nameOf(item))];
    if (!writes) {
      include(kept, item.item_id);
      return toast(message, () => exclude(kept, item.item_id));
    }
    if (place.similar !== null && !weight) include(kept, item.item_id); // that list is nobody's own
    // Only the user's own list is sure to hold nothing that they had marked before.
    const undo = place.similar === null && { remove: { saves: [pair(item)] } };
    return send({ add: { saves: [{ ...pair(item), weight }] } }, message, undo);
  }

  return {
    writes,
    save: (item) => mark(item, 1, writes ? "Saved" : "Picked", "picks"),
    dismiss: (item) => mark(item, 0, "Dismissed", "hidden"),
    unsave(item) {
      if (!confirm(`Remove ${nameOf(item)}, and ${place.user}'s tags on it?`)) return;
      send({ remove: { saves: [pair(item)] } }, ["Removed ", text(nameOf(item))]);
    },
    tag(item, tag) {
      open = null;
      send({ add: { tags: [{ ...pair(item), tag }] } }, ["Tagged ", text(nameOf(item)), " as ", text(tag)]);
    },
    async toggle(id, part) {
      open = open?.id === id && open.part === part ? null : { id, part };
      await refresh();
      if (open?.part === "Tag") named("new tag")?.focus();
    },
  };
}

const named = (name) => [...document.querySelectorAll("[data-name]")].find((n) => n.dataset.name === name);

/** Redraw, and leave the focus on the same control, or else on its like in the same row's place. */
function keepingFocus(redraw) {
  const focused = document.activeElement;
  const place = [...byId("list").children].indexOf(focused.closest("#list > li"));
  redraw();
  if (focused.isConnected) return;
  const controls = [...(byId("list").children[place]?.querySelectorAll("button") ?? [])];
  const alike = controls.find((each) => each.textContent === focused.textContent) ?? controls[0];
  (named(focused.dataset.name ?? "") ?? alike ?? byId("heading")).focus({ preventScroll: true });
}

function notify(message) {
  byId("notice").hidden = !message;
  if (byId("notice").textContent !== message) byId("notice").textContent = message;
}

function draw(page, rows) {
  const { items, problem } = page;
  const onclick = () => ((length += PAGE), refresh());
  fill(byId("asker"), asker(page));
  fill(byId("others"), others(page));
  fill(byId("lead"), lead(page));
  fill(byId("steering"), steering(page));
  fill(byId("list"), rows);
  fill(
    byId("more"),
    !items.length && element("p", { class: "quiet" }, problem ?? "Nothing is left to list."),
    items.length === length && length < LONGEST && button("more", { onclick }, "Show more"),
  );
  const sizes = [counted(info.users, "person", "people"), counted(info.items, "item"), counted(info.tags, "tag")];
  fill(byId("facts"), sizes.join(" · "));
  notify(info.read_only ? "This server is read-only, so what you pick or dismiss stays in this tab." : "");
  document.title = `${byId("heading").textContent} · folkwalk`;
}

async function refresh() {
  const turn = ++latest;
  const place = here();
  const main = document.querySelector("main");
  const asked = JSON.stringify([place.user, place.similar]);
  if (subject !== asked) [subject, length, open, listed] = [asked, PAGE, null, null];
  main.setAttribute("aria-busy", true);
  try {
    const found = await gather(place);
    const page = {
      ...found,
      ...actionsFor(place),
      place,
      open,
      held: new Set([...place.picks, ...(found.profile?.items ?? []).map((item) => String(item.item_id))]),
      titleOf: (id) => titles.get(String(id)) ?? String(id),
      isNew: (id) => listed !== null && !listed.has(id),
    };
    const rows = await Promise.all(page.items.map((item) => row(item, page)));
    if (turn !== latest) return;
    keepingFocus(() => draw(page, rows));
    if (listed === null) scrollTo(0, 0);
    listed = new Set(page.items.map((item) => String(item.item_id)));
  } catch (error) {
    if (turn !== latest) return;
    const isWarming = error.status === 503;
    notify(isWarming ? "The server is warming up. This page starts by itself." : error.message);
    if (isWarming) setTimeout(refresh, RETRY_MS);
  }
  main.setAttribute("aria-busy", false);
}

setUpSearch({ remember, isWritable: () => info?.read_only === false });
addEventListener("hashchange", refresh);
refresh();
