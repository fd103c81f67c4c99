// The operator's screen: how fresh the model is, what it leans on, and what has failed.

import { counted, element, moment, percent, quiet, text } from "./dom.js";
import { lead } from "./list.js";

export const statusScreen = () => ({ info }) => [
  lead("Status"),
  card("Failures", info.failures.length ? element("ul", { class: "failures" }, info.failures.map(failure)) : quiet("None.")),
  card("The model", facts(info)),
  card("What it leans on", [sources(info.summary), quiet("A share is how far a source moves the items in a sample of lists.")]),
];

const card = (title, content) => element("section", { class: "card" }, element("h2", {}, title), content);

const failure = ({ task, at, detail }) =>
  element("li", { class: "failed" }, element("strong", {}, task === "log" ? "Storing events failed" : `A ${task} failed`), " on ", moment(at), ". ", text(detail));

function facts(info) {
  const when = (time, meaning) => [time ? moment(time) : "Not yet", quiet(meaning)];
  const rows = {
    Model: info.model,
    Size: [counted(info.users, "person", "people"), counted(info.items, "item"), counted(info.tags, "tag")].join(", "),
    Rebuilt: when(info.rebuilt_at, "A rebuild brings new events into everyone's lists."),
    Relearned: when(info.relearned_at, "Relearning weighs the routes afresh."),
    Refreshed: when(info.refreshed_at, "A refresh reads the source again."),
    Events: info.read_only ? "None are taken: the server is read-only" : `${info.pending.toLocaleString("en")} waiting for a rebuild`,
    Workers: info.workers,
  };
  return element("dl", {}, Object.entries(rows).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function sources(summary) {
  const line = (tag, ...cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const bar = (share) => [element("meter", { value: share, "aria-hidden": true }), percent(share)];
  const rows = summary.filter((each) => each.rows > 0).map(({ source, rows, share }) => line("td", text(source), rows.toLocaleString("en"), share === null ? "–" : bar(share)));
  return element("table", {}, element("thead", {}, line("th", "Source", "Rows", "Share")), element("tbody", {}, rows));
}
