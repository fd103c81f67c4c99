// Calls to the server. Each has a time limit, and fails in the page's words rather than the API's.

import { byId } from "./dom.js";

const PATIENCE_MS = 8000;
export const RETRY_MS = 1500;

const CAUSES = {
  403: "The server does not allow that.",
  404: "The server has no such item or tag. It may have been deleted.",
  429: "The server is too busy.",
  500: "The server met an error.",
  503: "The server is not ready.",
};
const UNREACHABLE = "The server cannot be reached.";

export class Failure extends Error {
  /** A `status` of 0 means that no answer came from folkwalk itself. */
  constructor(status, message = CAUSES[status] ?? "The server cannot use that: a value is too long, unknown or not allowed.") {
    super(message);
    this.status = status;
    this.mayPass = status === 0 || status === 408 || status === 429 || status >= 500;
  }
}

export const get = (path, query = {}) => call(`api/${path}?${new URLSearchParams(query)}`);

export const post = (path, body, headers = {}) =>
  call(`api/${path}`, { method: "POST", body: JSON.stringify(body), headers });

/** For answers that the page can do without, such as the profile of someone new. */
export function unlessUnknown(error) {
  if (error.status !== 404) throw error;
  return null;
}

async function call(url, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = { "Content-Type": "application/json", ...(key && { "X-API-Key": key }), ...options.headers };
    const signal = AbortSignal.timeout(PATIENCE_MS);
    let response, answer;
    try {
      response = await fetch(url, { ...options, headers, signal });
      answer = JSON.parse(await response.text(), withWholeIds);
    } catch {
      // What is not JSON is a proxy's own page.
      if (response?.status >= 400 && response.status < 500) throw new Failure(response.status);
      throw new Failure(0, signal.aborted ? "The server is taking too long." : UNREACHABLE);
    }
    if (response.ok) return answer;
    if (response.status === 502 || response.status === 504) throw new Failure(0, UNREACHABLE);
    if (response.status !== 401) throw new Failure(response.status);
    if (key === sessionStorage.getItem("key")) await askForKey(key !== null);
  }
}

/** A 64-bit id would be rounded as a number. Its digits name the same id. */
function withWholeIds(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

/** A header could not carry other characters, so a key that has them is merely a wrong one. */
export const keepKey = (key) => sessionStorage.setItem("key", key.trim().replace(/[^ -~]/g, "?"));

let asking = null;

function askForKey(wasWrong) {
  asking ??= new Promise((resolve) => {
    const [dialog, input] = [byId("lock"), byId("key")];
    if (wasWrong) byId("lock-hint").textContent = "That is not this server's key. Try again.";
    dialog.onclose = () => {
      if (input.value) keepKey(input.value);
      input.value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
