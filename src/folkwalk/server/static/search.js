// The search box: a combobox over people, items and tags.

import { get } from "./api.js";
import { byId, element, fill, nameOf, text, toast } from "./dom.js";
import { becomeUser, go, here, include } from "./place.js";

const PAUSE_MS = 120;

export function setUpSearch({ remember, isWritable }) {
  const [input, popup] = [byId("search"), byId("found")];
  let options = [];
  let active = 0;
  let shown = null;
  let timer;

  function close() {
    clearTimeout(timer);
    shown = null;
    popup.hidden = true;
    input.setAttribute("aria-expanded", false);
    input.removeAttribute("aria-activedescendant");
  }

  function activate(place) {
    active = (place + options.length) % options.length || 0;
    options.forEach((each, n) => each.setAttribute("aria-selected", n === active));
    if (!options.length) return;
    input.setAttribute("aria-activedescendant", options[active].id);
    options[active].scrollIntoView({ block: "nearest" });
  }

  function option(kind, label, hint, choose) {
    const onclick = () => {
      input.value = "";
      close();
      choose();
    };
    const properties = { role: "option", id: `option-${options.length}`, class: kind, onclick };
    options.push(element("div", properties, text(label), element("small", {}, hint)));
    return options.at(-1);
  }

  const group = (title, rows) =>
    rows.length > 0 &&
    element("div", { role: "group", "aria-label": title }, element("h3", { "aria-hidden": true }, title), rows);

  function itemOption(item) {
    remember([item]);
    return here().user === null
      ? option("item", nameOf(item), "Pick", () => include("picks", item.item_id, { similar: null }))
      : option("item", nameOf(item), "See similar", () => go({ similar: item.item_id }));
  }

  async function search() {
    const q = input.value;
    const found = await get("search", { q, k: 5 }).catch((error) => toast(error.message));
    if (!found || q !== input.value || document.activeElement !== input) return;
    options = [];
    const people = found.users.map((each) => each.user_id);
    const name = q.trim();
    const isNew = name && isWritable() && !people.map(String).includes(name);
    const steer = (tag) => include("tags", tag, { similar: null });
    const groups = [
      group("People", people.map((user) => option("person", user, "See their list", () => becomeUser(user)))),
      group("Items", found.items.map(itemOption)),
      group("Tags", found.tags.map(({ tag }) => option("tag", tag, "Steer", () => steer(tag)))),
      group("Someone new", isNew ? [option("person", name, "Start their list", () => becomeUser(name))] : []),
    ];
    fill(popup, options.length ? groups : element("p", {}, "Nothing has that in its name."));
    shown = q;
    popup.hidden = false;
    input.setAttribute("aria-expanded", true);
    const isExact = (each) => each.firstChild.textContent === name;
    activate(Math.max(0, options.slice(0, isNew ? -1 : undefined).findIndex(isExact)));
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE_MS);
  });
  input.addEventListener("click", search);
  input.addEventListener("blur", close);
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") close();
    if (step) {
      event.preventDefault();
      if (popup.hidden) search();
      else activate(active + step);
    }
    if (event.key === "Enter" && !event.isComposing) {
      if (shown !== input.value && input.value) await search();
      if (shown === input.value) options[active]?.click();
    }
  });
  popup.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=text], input[type=password]")) return;
    event.preventDefault();
    input.focus();
  });
}
