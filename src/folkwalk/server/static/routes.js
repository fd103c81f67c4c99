// What each route of a score means, and what it starts from, by its name in /api/explain.

const HISTORY = ["item", "Your items together"];
const LATEST = ["item", "Your latest items"];
const TAGS = ["tag", "Your tags together"];
const FRIENDS = ["person", "Your friends"];
const EVERYONE = ["person", "Everyone's events"];
const ITSELF = ["item", "The item itself"];

const ROUTES = {
  taste: [HISTORY, "it fits the overall pattern of your items"],
  "recent taste": [LATEST, "it fits your latest items' pattern"],
  "similar users": [HISTORY, "held by people who share your items"],
  "closest users": [HISTORY, "held by the people most like you"],
  "similar users, lately": [LATEST, "taken lately by people like you"],
  "closest items": [HISTORY, "often held together with your items"],
  "their closest items": [HISTORY, "two steps from your items"],
  "distant users": [HISTORY, "held by people two steps from you"],
  "chosen items": [HISTORY, "held along with what you picked"],
  "matching tags": [HISTORY, "it has your items' rarer tags"],
  "related topics": [HISTORY, "it shares tags with your items"],
  "recent topics": [LATEST, "it shares tags with your latest items"],
  "the site's tags": [HISTORY, "the site tagged it as it did your items"],
  "own tags": [TAGS, "it has tags that you use"],
  "chosen tags": [TAGS, "it has the tags that you steer by"],
  friends: [FRIENDS, "your friends have it"],
  "friends of friends": [FRIENDS, "your friends' friends have it"],
  "chosen friends": [FRIENDS, "the people you named have it"],
  "matching words": [HISTORY, "it is described like your items"],
  "recent words": [LATEST, "it is described like your latest items"],
  "a new item's words": [HISTORY, "it is new, and described like yours"],
  "what follows": [LATEST, "people take it after your latest items"],
  "what follows the last visit": [LATEST, "people take it right after your last"],
  "companion items": [LATEST, "taken around the same time as yours"],
  "companions' companions": [LATEST, "taken with your latest items' companions"],
  "own history": [HISTORY, "you have had it before"],
  popularity: [EVERYONE, "how many people have it"],
  trend: [EVERYONE, "how many took it up lately"],
  freshness: [ITSELF, "how new it is"],
  "tag count": [ITSELF, "how many tags it has"],
};

/** The other models have a route or two each, named for the method. */
export function about(route) {
  const [origin, meaning] = Object.hasOwn(ROUTES, route) ? ROUTES[route] : [["route", "The model"], "the method that scored it"];
  return { origin, meaning };
}
