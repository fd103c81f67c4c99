// The search box: a combobox over people, items and tags. Enter takes the first result.

import { get } from "./api.js";
import { keepInAddress } from "./changes.js";
import { byId, element, fill, nameOf, text } from "./dom.js";
import { becomeUser, go, here, including, onTheList, visit } from "./place.js";

const PAUSE_MS = 120;
const FEW = 5;
const MORE = 20;
const MOST = 1000;
const TITLES = { users: "People", items: "Items", tags: "Tags" };

export function setUpSearch({ isWritable }) {
  const [input, popup, listbox] = [byId("search"), byId("found"), byId("options")];
  let options = [];
  let active = -1;
  /** The text whose results are on show, and how many of each kind. */
  let shown = null;
  let lengths;
  let timer;

  function close() {
    clearTimeout(timer);
    shown = null;
    popup.hidden = true;
    input.setAttribute("aria-expanded", false);
    input.removeAttribute("aria-activedescendant");
  }

  function activate(place) {
    active = place;
    options.forEach((each, n) => each.setAttribute("aria-selected", n === active));
    if (!options[active]) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", options[active].id);
    options[active].scrollIntoView({ block: "nearest" });
  }

  function option(kind, label, hint, onclick) {
    const properties = { role: "option", id: `option-${options.length}`, class: kind, onclick };
    options.push(element("div", properties, text(label), element("small", {}, hint)));
    return options.at(-1);
  }

  const result = (kind, label, hint, choose) =>
    option(kind, label, hint, () => {
      input.value = "";
      close();
      choose();
    });

  const resultOf = {
    users: ({ user_id: user }) => result("person", user, "See their list", () => becomeUser(user)),
    items: (item) =>
      here().user === null
        ? result("item", nameOf(item), "Pick", () => keepInAddress("picks", item, onTheList()))
        : result("item", nameOf(item), "See similar", () => visit({ similar: item.item_id })),
    tags: ({ tag }) => result("tag", tag, "Steer", () => go({ ...including("tags", tag), ...onTheList() })),
  };

  const group = (title, rows) =>
    element("div", { role: "group", "aria-label": title }, element("h3", { "aria-hidden": true }, title), rows);

  function groupOf(kind, rows, total) {
    const results = rows.slice(0, lengths[kind]).map(resultOf[kind]);
    const [place, counts] = [options.length, `${results.length} of ${total.toLocaleString("en")}`];
    const lengthen = () => search({ ...lengths, [kind]: Math.min(results.length + MORE, MOST) }, place);
    const label = results.length < MOST ? `More ${TITLES[kind].toLowerCase()}…` : "Type more to narrow these down";
    return group(TITLES[kind], [results, total > results.length && option("further", label, counts, lengthen)]);
  }

  async function search(wanted = { users: FEW, items: FEW, tags: FEW }, first = 0) {
    clearTimeout(timer);
    const [q, name] = [input.value, input.value.trim()];
    const found = await get("search", { q, k: Math.max(...Object.values(wanted)) }).catch((error) => error);
    if (q !== input.value || document.activeElement !== input) return;
    [options, lengths] = [[], wanted];
    const failed = found instanceof Error;
    const groups = Object.entries(found.matches ?? {}).map(([kind, total]) => groupOf(kind, found[kind], total));
    const isMiss = !groups.length;
    if (!failed && name && isWritable() && !found.users.some((each) => String(each.user_id) === name)) {
      groups.push(group("Someone new", result("person", name, "Start a list for them", () => becomeUser(name))));
    }
    fill(byId("miss"), failed ? found.message : isMiss && ["Nothing has “", text(name), "” in its name."]);
    fill(listbox, groups);
    [shown, popup.hidden, listbox.hidden] = [failed ? null : q, false, !groups.length];
    input.setAttribute("aria-expanded", groups.length > 0);
    // Someone new is started only on purpose, never by a slip of the keys.
    activate(isMiss ? -1 : first);
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  });
  input.addEventListener("click", () => search());
  input.addEventListener("blur", close);
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (step) {
      event.preventDefault();
      if (popup.hidden) search();
      else activate((active + step + options.length) % options.length);
    }
    if (event.key === "Enter" && !event.isComposing) {
      if (shown !== input.value && input.value) await search();
      if (shown === input.value) options[active]?.click();
    }
  });
  popup.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input:not([type=checkbox]), dialog *")) return;
    event.preventDefault();
    input.focus();
  });
}
