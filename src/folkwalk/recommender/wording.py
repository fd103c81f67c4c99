"""A reason's parts as an English sentence."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from folkwalk.data.rows import PLAIN, UNRATED, Kind
from folkwalk.data.usual_names import simplify

#: How the asker came by an item, where no kind of event says so.
PICK, SIMILAR, RATING, SAVE, TAG = "pick", "similar", "rating", "save", "tag"

#: Each verb and its kinds of event. Where a pair has several, the first here says the most.
_VERBS = {
    "picked": (PICK,),
    "bought": ("purchase", "purchased", "buy", "bought", "order", "ordered", "transaction"),
    "booked": ("book", "booked", "booking"),
    "rated": (RATING, "rate", "rated"),
    "reviewed": ("review", "reviewed"),
    "favourited": ("favourite", "favorite", "fav", "favourited", "favorited"),
    "liked": ("like", "liked", "upvote"),
    "saved": (SAVE, "saved", "wishlist", "addtowishlist"),
    "bookmarked": ("bookmark", "bookmarked"),
    "added to your cart": ("cart", "addtocart", "basket", "addtobasket"),
    "shared": ("share", "shared"),
    "commented on": ("comment", "commented", "commentcreated"),
    "followed": ("follow", "followed", "subscribe"),
    "downloaded": ("download", "downloaded"),
    "watched": ("watch", "watched"),
    "played": ("play", "played", "stream"),
    "listened to": ("listen", "listened", "scrobble"),
    "read": ("read",),
    "visited": ("visit", "visited", "checkin"),
    "clicked": ("click", "clicked"),
    "viewed": ("view", "viewed", "pageview", "pv", "viewitem", "detail"),
    "tagged": (TAG,),
}
_VERB_OF = {kind: verb for verb, kinds in _VERBS.items() for kind in kinds}
_PRECEDENCE = {kind: place for place, kind in enumerate(_VERB_OF)}
HISTORY = "history"
_UNNAMED = {
    PICK: "based on what you picked",
    SIMILAR: "similar to this one",
    HISTORY: "based on your activity",
}
_FILLER = "more to explore"


class Reason(NamedTuple):
    items: list[str]
    events: list[str]  #: how the asker came by each of the items
    again: bool  #: whether the one item is the listed one itself
    picked_tags: list[str]
    tags: list[str]
    friends: int
    picked_friend: bool
    status: str | None
    source: str  #: PICK, SIMILAR or HISTORY, if that carried the row; for when no thing is named


def precedence(kind: str) -> int:
    """A kind that has no verb here comes between "saved" and the weaker ones."""
    return _PRECEDENCE.get(simplify(kind), _PRECEDENCE["bookmark"])


def kind_of(code: int, rating: float, kinds: Sequence[Kind], plain_kind: str | None) -> str:
    """What to call an event, which may have no kind of its own."""
    if code != PLAIN:
        return kinds[code].name
    return (plain_kind or SAVE) if rating == UNRATED else RATING


def verb(kind: str) -> str | None:
    return _VERB_OF.get(simplify(kind))


def plain_tag(tag: str) -> str:
    return tag.removeprefix("genre:")


def sentence(reason: Reason) -> str:
    """Such as "because you bought X and viewed Y; tagged jazz; 3 friends have it"."""
    tags = [f"the tag {plain_tag(tag)}" for tag in reason.picked_tags]
    picks = [(PICK, name) for name in tags + ["a friend who has it"] * reason.picked_friend]
    things = picks + list(zip(reason.events, reason.items, strict=True))
    friends = reason.friends if reason.friends > reason.picked_friend else 0
    clauses = [
        things and (_again(reason.events[0]) if reason.again else _because(things)),
        reason.tags and f"tagged {' and '.join(map(plain_tag, reason.tags))}",
        friends and ("1 friend has it" if friends == 1 else f"{friends} friends have it"),
    ]
    if reason.source == PICK or not any(clauses):
        clauses.insert(0, _UNNAMED.get(reason.source, ""))
    return "; ".join(str(clause) for clause in [*clauses, reason.status] if clause) or _FILLER


def _because(things: list[tuple[str, str]]) -> str:
    groups = [
        (kind, " and ".join(dict.fromkeys(name for _, name in group)))
        for kind, group in groupby(things, lambda thing: thing[0])
    ]
    if groups[0][0] == SIMILAR:
        return f"similar to {groups[0][1]}"
    return f"because you {' and '.join(_did(kind, names) for kind, names in groups)}"


def _again(kind: str) -> str:
    return f"because you {_did(kind, 'it')} before"


def _did(kind: str, names: str) -> str:
    if (did := verb(kind)) is None:
        return f"had {names} ({kind})"
    return f"added {names} to your cart" if did.endswith("cart") else f"{did} {names}"
