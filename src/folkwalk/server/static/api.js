// Calls to the server, which ask for the API key when it wants one.

import { byId } from "./dom.js";

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const get = (path, query = {}) => call(`api/${path}?${new URLSearchParams(query)}`);

export const post = (path, body) => call(`api/${path}`, { method: "POST", body: JSON.stringify(body) });

/** For answers that the page can do without, such as the profile of someone new. */
export function unlessUnknown(error) {
  if (error.status !== 404) throw error;
  return null;
}

async function call(url, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = { "Content-Type": "application/json", ...(key && { "X-API-Key": key }) };
    const response = await fetch(url, { ...options, headers }).catch(() => {
      throw new Refusal(0, "The server does not answer. Is it still running?");
    });
    if (response.status === 401) {
      if (key === sessionStorage.getItem("key")) await askForKey(key !== null);
      continue;
    }
    const answer = JSON.parse(await response.text(), withWholeIds);
    if (!response.ok) throw new Refusal(response.status, answer.detail);
    return answer;
  }
}

/** A 64-bit id would be rounded as a number. Its digits name the same id. */
function withWholeIds(_, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

let asking = null;

function askForKey(wasWrong) {
  asking ??= new Promise((resolve) => {
    const [dialog, input] = [byId("lock"), byId("key")];
    if (wasWrong) byId("lock-hint").textContent = "That is not this server's key. Try again.";
    dialog.onclose = () => {
      if (input.value && input.validity.valid) sessionStorage.setItem("key", input.value);
      input.value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}
