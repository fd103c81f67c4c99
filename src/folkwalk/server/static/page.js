// Asks the server about the place in the address, and draws the answer, or else why there is none.

import { Failure, get, keepKey, RETRY_MS } from "./api.js";
import { drawBar } from "./changes.js";
import { button, byId, counted, element, fill, heading, quiet } from "./dom.js";
import { historyScreen } from "./history.js";
import { listScreen } from "./list.js";
import { addressOf, becomeUser, follow, here, reload, visit } from "./place.js";
import { setUpSearch } from "./search.js";
import { sides } from "./sides.js";
import { goToSpot, presentSpot } from "./spot.js";
import { statusScreen } from "./status.js";

const NOTE_MS = 200;
const STATUS_MS = 5000;
const main = document.querySelector("main");

let latest = 0;
let timer;
/** The answers that are on show, and the place that they are for. */
let shown = null;
/** Where to put the reader at the next drawing. It outlasts any failures before that. */
let wanted;

async function gather(place) {
  const screen = { history: historyScreen, status: statusScreen }[place.view] ?? listScreen;
  const [info, drawScreen, drawSides] = await Promise.all([get("info"), screen(place), sides(place)]);
  return { place, info, drawScreen, drawSides };
}

/** Opening a row's panel needs no new list, and so cannot move the row. */
const listAt = (place) => addressOf({ ...place, why: null, tagging: null });
const subjectOf = ({ user, view, similar }) => JSON.stringify([user, view, similar]);

async function show(spot, { afresh = false } = {}) {
  takeKeyFromAddress();
  const [turn, place] = [++latest, here()];
  clearTimeout(timer);
  wanted = spot ?? wanted;
  if (shown && afresh) shown.isStale = true;
  main.setAttribute("aria-busy", true);
  main.classList.toggle("leaving", shown !== null && subjectOf(shown.place) !== subjectOf(place));
  try {
    const isKept = shown && !shown.isStale && listAt(shown.place) === listAt(place);
    const answers = isKept ? { ...shown, place } : await gather(place);
    const page = { place, info: answers.info, writes: place.user !== null && !answers.info.read_only };
    const content = await answers.drawScreen(page);
    if (turn !== latest) return false;
    shown = answers;
    drawHeader(answers.info);
    draw(content, answers.drawSides(page), wanted ?? presentSpot());
    wanted = undefined;
    if (place.view === "status") timer = setTimeout(reload, STATUS_MS);
    return true;
  } catch (error) {
    if (turn !== latest) return false;
    if (!(error instanceof Failure)) reportError(error);
    // Whatever was on show belongs to another address, or is out of date.
    wanted ??= presentSpot();
    if (shown || main.dataset.problem !== error.message || spot) draw(problem(error, place), [], { scroll: 0 });
    [shown, main.dataset.problem] = [null, error.message];
    if (error.mayPass) timer = setTimeout(reload, RETRY_MS);
    return false;
  } finally {
    if (turn === latest) main.setAttribute("aria-busy", false);
  }
}

function draw(content, [asker, others], spot) {
  const focused = document.activeElement;
  const isBusyElsewhere = focused.closest("dialog") || (focused === byId("search") && focused.value);
  fill(byId("screen"), content);
  fill(byId("asker"), asker);
  fill(byId("others"), others);
  main.classList.remove("leaving");
  drawBar();
  const isStillThere = focused !== document.body && focused.checkVisibility();
  goToSpot(spot, { keepsFocus: isBusyElsewhere || (isStillThere && !spot.focus) });
  document.title = `${main.querySelector("h1").textContent} · folkwalk`;
}

function drawHeader(info) {
  const sizes = [counted(info.users, "person", "people"), counted(info.items, "item"), counted(info.tags, "tag")];
  const failures = info.failures.length;
  fill(byId("facts"), sizes.join(" · "));
  fill(byId("status"), failures ? `Status: ${counted(failures, "failure")}` : "Status");
  byId("status").classList.toggle("failed", failures > 0);
  byId("notice").hidden = !info.read_only;
}

function problem(error, place) {
  const card = (...parts) => element("div", { class: "problem", role: "alert" }, parts);
  if (error.mayPass) return card(heading(error.message), quiet("This page tries again by itself, and will keep your place."));
  const exit = (label, user) => button(`start ${user}`, { class: "primary", onclick: () => becomeUser(user) }, label);
  const isPlain = addressOf(place) === `#${new URLSearchParams({ user: place.user })}`;
  return card(
    heading("This link leads nowhere"),
    quiet(error instanceof Failure ? error.message : "The page cannot read it."),
    place.user === null || isPlain ? exit("Start over", null) : exit("Go to the list", place.user),
  );
}

/** The server prints an address that has its key. The key must not stay there, to be copied. */
function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key === null) return;
  keepKey(key);
  history.replaceState(null, "", addressOf(here()));
}

function noteSpot() {
  if (shown && !wanted) history.replaceState({ ...history.state, spot: presentSpot() }, "");
}

let noting;
for (const type of ["scroll", "focusin"]) {
  addEventListener(type, () => {
    clearTimeout(noting);
    noting = setTimeout(noteSpot, NOTE_MS);
  });
}
addEventListener("beforeunload", noteSpot);

byId("status").addEventListener("click", () => visit({ view: "status" }));
byId("skip").addEventListener("click", () => (main.querySelector("#list > li") ?? main.querySelector("h1"))?.focus());
setUpSearch({ isWritable: () => shown?.info.read_only === false });
follow(show, noteSpot);
