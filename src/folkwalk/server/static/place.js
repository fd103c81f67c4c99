// What the page shows is kept in its address, so that links and the Back button work.

export function here() {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    user: query.get("user"),
    similar: query.get("similar"),
    picks: query.getAll("picks"),
    tags: query.getAll("tags"),
    hidden: query.getAll("hidden"),
    only: query.has("only"),
  };
}

export function go(changes, from = here()) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries({ ...from, ...changes })) {
    for (const value of [values].flat()) {
      if (value !== null && value !== false) query.append(name, value);
    }
  }
  location.hash = query.toString();
}

export const becomeUser = (user) => go({ user }, {});

export const include = (name, value, more = {}) =>
  go({ [name]: [...new Set([...here()[name], String(value)])], ...more });

export const exclude = (name, value) =>
  go({ [name]: here()[name].filter((each) => each !== String(value)) });
