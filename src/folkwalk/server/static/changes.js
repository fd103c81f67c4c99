// Saving, dismissing, tagging and undoing. Nothing is called done until the server has said so.

import { get, post, RETRY_MS } from "./api.js";
import { byId, counted, fill, listed, nameOf, randomId, text } from "./dom.js";
import { amend, excluding, go, here, including, reload } from "./place.js";

const MOST_ENTRIES = 1000;

/** Each has its `words`, a way to `undo` it, and whether it `holds` at a place. */
const done = [];
let message = null;
let stopTrying = null;

const isBusy = () => document.body.classList.contains("storing");
const undoable = () => done.findLast((change) => change.holds(here()));

export function drawBar() {
  const isShown = message !== null && (isBusy() || message.holds(here()));
  byId("bar").classList.toggle("shown", isShown);
  byId("bar").classList.toggle("failed", isShown && Boolean(message.failed));
  if (!isShown || byId("said").words !== message.words) fill(byId("said"), isShown && message.words);
  byId("said").words = isShown && message.words;
  byId("undo").hidden = !isShown || message.failed || message.waits || !undoable();
  byId("undo").textContent = message === undoable() ? "Undo" : "Undo the one before";
  byId("stop").hidden = !isShown || !stopTrying;
  byId("close").hidden = !isShown || message.waits;
}

function say(said) {
  message = said && { holds: () => true, ...said };
  if (said?.undo) done.push(message);
  drawBar();
}

/** One change at a time, so that an impatient second click stores nothing more. */
async function alone(work) {
  if (isBusy()) return;
  document.body.classList.add("storing");
  say({ words: "Storing…", waits: true });
  try {
    say(await work());
    await reload();
  } catch (error) {
    const outcome = error.isUnsure ? "It may or may not be stored. The history will tell." : "Nothing was changed.";
    const { user } = here();
    say({ words: `${error.message} ${outcome}`, failed: true, holds: (place) => place.user === user });
    if (error.status === 404 || error.isUnsure) reload();
  } finally {
    document.body.classList.remove("storing");
    drawBar();
  }
}

/** With no answer, the change may have been stored. Sending it again under one key finds out. */
async function send(change) {
  const headers = { "Idempotency-Key": randomId() };
  for (let isStopped = false, isUnsure = false; ; ) {
    try {
      const receipt = await post("history", change, headers);
      stopTrying = null;
      return receipt;
    } catch (error) {
      isUnsure ||= error.mayPass;
      if (error.mayPass && !isStopped) {
        await new Promise((resume) => {
          stopTrying = () => resume((isStopped = true));
          say({ words: `${error.message} Not confirmed yet. Trying again…`, failed: true, waits: true });
          setTimeout(resume, RETRY_MS);
        });
      }
      if (error.mayPass && !isStopped) continue;
      stopTrying = null;
      throw Object.assign(error, { isUnsure });
    }
  }
}

/** `plan` gets the user's entries on the item as they are now, since this tab may be stale. */
function store(user, item, plan) {
  if (user !== here().user) return;
  return alone(async () => {
    const pair = { user, item: item.item_id };
    const past = await get("history", { ...pair, k: MOST_ENTRIES });
    const entries = past.entries.map((row) => row.entry);
    const { add = [], remove = [], words } = plan(entries, past.now, text(nameOf(item)));
    const holds = (place) => place.user === user;
    if (!add.length && !remove.length) return { words, holds };
    const { item_exists } = await send({ ...pair, add, remove });
    const bookmark = item_exists ? null : { title: item.title, url: item.url };
    return { words, holds, undo: () => send({ ...pair, add: remove, remove: add, bookmark }) };
  });
}

export const isDismissal = (entry) => entry.weight === 0;

export const save = (user, item) =>
  store(user, item, (_, timestamp, name) => ({ add: [{ timestamp }], words: ["Saved ", name, "."] }));

export const dismiss = (user, item) =>
  store(user, item, (_, timestamp, name) => ({ add: [{ weight: 0, timestamp }], words: ["Dismissed ", name, "."] }));

export const bringBack = (user, item) =>
  store(user, item, (entries, _, name) => ({ remove: entries.filter(isDismissal), words: ["Brought back ", name, "."] }));

export const tag = (user, item, tags) =>
  store(user, item, (entries, timestamp, name) => {
    const key = (tag) => tag?.normalize("NFKC").toLowerCase();
    const given = entries.map((entry) => key(entry.tag));
    const fresh = tags.filter((tag, n) => ![...given, ...tags.slice(0, n).map(key)].includes(key(tag)));
    if (!fresh.length) return { words: [name, " is tagged so already."] };
    const isNowHeld = !entries.length && [" It is now one of ", text(user), "'s items."];
    const words = ["Tagged ", name, " as ", listed(fresh.map(text)), ".", isNowHeld];
    return { add: fresh.map((tag) => ({ tag, timestamp })), words };
  });

export const remove = (user, item, chosen, what) =>
  store(user, item, (entries, _, name) => {
    const key = (entry) => JSON.stringify([entry.tag, entry.event, entry.timestamp, isDismissal(entry)]);
    const standing = entries.filter((entry) => chosen.map(key).includes(key(entry)));
    const remove = entries.length < MOST_ENTRIES ? standing : chosen;
    if (!remove.length) return { words: ["That had left the history of ", name, " already."] };
    const left = entries.length - remove.length;
    const rest = left > 0 && entries.length < MOST_ENTRIES && ` It still has ${counted(left, "entry", "entries")} in the history.`;
    return { remove, words: ["Removed ", what, " from ", name, ".", rest] };
  });

/** For a visitor, or on a read-only server: `name` is "picks" or "hidden", in the address. */
export async function keepInAddress(name, item, more = {}) {
  const [{ user }, id] = [here(), String(item.item_id)];
  if (isBusy() || here()[name].includes(id)) return;
  const words = [name === "picks" ? "Picked " : "Dismissed ", text(nameOf(item)), "."];
  const holds = (place) => place.user === user && place[name].includes(id);
  const other = excluding(name === "picks" ? "hidden" : "picks", id);
  const undo = () => amend(excluding(name, id));
  if (await go({ ...including(name, id), ...other, ...more })) say({ words, holds, undo });
}

function undo() {
  const change = undoable();
  if (!change) return;
  const { user } = here();
  alone(async () => {
    done.splice(done.indexOf(change), 1);
    await change.undo();
    const firstSentence = change.words.slice(0, change.words.indexOf(".") + 1);
    return { words: ["Undone: ", firstSentence], holds: (place) => place.user === user };
  });
}

byId("undo").addEventListener("click", undo);
byId("stop").addEventListener("click", () => stopTrying());
byId("close").addEventListener("click", () => say(null));
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox])") && event.target.value;
  if (event.key !== "z" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.repeat || isTyping) return;
  event.preventDefault();
  undo();
});

// The second click of a double click, or a key held down, would fall on whatever has moved there.
function ignoreRepeat(event) {
  const isRepeat = event.type === "click" ? event.detail > 1 : event.repeat && event.key === "Enter";
  if (!isRepeat || !event.target.closest("main button, main a, #bar button")) return;
  event.preventDefault();
  event.stopPropagation();
}
for (const type of ["click", "keydown"]) document.addEventListener(type, ignoreRepeat, { capture: true });
