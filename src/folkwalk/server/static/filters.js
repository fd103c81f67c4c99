// The rules where, unless, boost and max_per, as filters. The address has them as the API takes them.

import { Failure, get, post, unlessUnknown } from "./api.js";
import { button, byId, element, fill, text } from "./dom.js";
import { go, here } from "./place.js";

const RULES = ["where", "unless", "boost", "max_per"];
const COMMON_TAGS = 200;

const isObject = (value) => value?.constructor === Object;

export function rulesOf(json) {
  try {
    const rules = Object.entries(JSON.parse(json ?? "{}"));
    if (rules.every(([rule, each]) => RULES.includes(rule) && isObject(each))) return Object.fromEntries(rules);
  } catch {
    // It gets the same answer as any other text that is not rules.
  }
  throw new Failure(422, "Its filters are damaged.");
}

/** Replace what a rule says of an attribute, or with `undefined`, drop it. */
function set(rule, name, value) {
  const rules = rulesOf(here().rules);
  const all = JSON.parse(JSON.stringify({ ...rules, [rule]: { ...rules[rule], [name]: value } }));
  const left = Object.entries(all).filter(([, each]) => Object.keys(each).length);
  return go({ rules: left.length ? JSON.stringify(Object.fromEntries(left)) : null }, { scroll: scrollY, focus: "filter" });
}

function wordsOf(rule, name, value) {
  if (rule === "max_per") return `at most ${value} for each ${name}`;
  if (rule === "boost") return `${name} ${Object.entries(value).map(([each, odds]) => `${each} × ${odds}`).join(", ")}`;
  const ends = isObject(value) && [value.min != null && `from ${value.min}`, value.max != null && `up to ${value.max}`];
  return `${rule === "where" ? "only" : "never"} ${name} ${ends ? ends.filter(Boolean).join(" ") : [value].flat().join(" or ")}`;
}

export function filters(place) {
  const chips = Object.entries(rulesOf(place.rules)).map(([rule, each]) =>
    Object.entries(each).map(([name, value]) => {
      const words = wordsOf(rule, name, value);
      const properties = { class: "cross", "aria-label": `Remove the filter: ${words}`, onclick: () => set(rule, name, undefined) };
      return element("span", { class: "chip" }, text(words), button(`unfilter ${rule} ${name}`, properties, "×"));
    }),
  );
  const adder = button("filter", { class: "link", "aria-haspopup": "dialog", onclick: open }, "+ Add a filter");
  return element("div", { class: "chips", role: "group", "aria-label": "Filters" }, chips, adder);
}

const [dialog, form] = [byId("filter"), byId("filter").querySelector("form")];
const fields = form.elements;
let attributes = [];

const chosen = () => attributes.find((each) => each.name === fields.attribute.value);
const isRange = () => ["where", "unless"].includes(fields.rule.value) && chosen()?.min !== undefined;

async function open() {
  form.reset();
  attributes = [];
  fill(byId("filter-hint"), "Loading…");
  drawFields();
  dialog.showModal();
  try {
    const [catalogue, found] = await Promise.all([get("attributes"), get("search", { k: COMMON_TAGS })]);
    const tags = found.tags.length ? [{ name: "tag", values: found.tags.map((each) => each.tag) }] : [];
    attributes = [...catalogue.attributes.filter((each) => each.name !== "tag"), ...tags];
    fill(byId("filter-hint"), !catalogue.attributes.length && "The items have no attributes. Give their table more columns, such as a brand or a price.");
  } catch (error) {
    fill(byId("filter-hint"), error.message);
  }
  fill(fields.attribute, attributes.map(({ name }) => element("option", { value: name }, name)));
  drawFields();
}

function drawFields() {
  const [rule, attribute] = [fields.rule.value, chosen()];
  const used = { attribute: true, value: rule !== "max_per" && !isRange(), min: isRange(), max: isRange(), odds: rule === "boost", most: rule === "max_per" };
  for (const [name, isUsed] of Object.entries(used)) {
    fields[name].disabled = fields[name].closest("label").hidden = !attribute || !isUsed;
  }
  fields.add.disabled = !attribute;
  [fields.min.placeholder, fields.max.placeholder] = [attribute?.min ?? "", attribute?.max ?? ""];
  fill(byId("values"), attribute?.values.map((value) => element("option", { value })));
}

function valueOfForm(present) {
  const { rule, value, min, max, odds, most } = fields;
  if (rule.value === "max_per") return most.valueAsNumber;
  if (rule.value === "boost") return { ...present, [value.value.trim()]: odds.valueAsNumber };
  if (!isRange()) return [...new Set([...(isObject(present) ? [] : [present ?? []].flat()), value.value.trim()])];
  return Object.fromEntries([min, max].filter((end) => end.value).map((end) => [end.name, end.valueAsNumber]));
}

/** A slip in a value would empty the list, or else do nothing, and without a word. */
async function complaint() {
  const { rule, attribute, value, min, max } = fields;
  if (rule.value === "max_per") return null;
  if (isRange()) {
    const isSound = (min.value || max.value) && !(min.valueAsNumber > max.valueAsNumber);
    return isSound ? null : "Give the least value, the greatest, or both in that order.";
  }
  const found = await post("recommend", { k: 1, where: { [attribute.value]: value.value.trim() } }).catch(unlessUnknown);
  return found?.items.length ? null : `No item has that ${attribute.value}.`;
}

for (const select of [fields.rule, fields.attribute]) select.addEventListener("change", drawFields);
fields.cancel.addEventListener("click", () => dialog.close());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const words = await complaint().catch((error) => error.message);
  if (words || !dialog.open) return fill(byId("filter-hint"), words);
  const [rule, name] = [fields.rule.value, fields.attribute.value];
  dialog.close();
  set(rule, name, valueOfForm(rulesOf(here().rules)[rule]?.[name]));
});
