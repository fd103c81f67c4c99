"""What a page can offer to narrow a list with: tags that lead somewhere, and attributes."""

from itertools import islice
from typing import NotRequired

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from folkwalk.data.attributes import attributes_of, typed, values_of
from folkwalk.recommender.answers import suggested_tags
from folkwalk.server import requests
from folkwalk.server.answers import recommend_for
from folkwalk.server.view import LiveView

_OFFERED_TAGS = 6
#: Each tag that is tried costs up to two lists.
_TRIED_TAGS = 12
_COMMON_VALUES = 200


class Steering(TypedDict):
    """`spent` are those of the request's own tags that have no item left to list."""

    tags: list[str]
    spent: list[str]


class Attribute(TypedDict):
    """`values` are the commonest. An attribute of numbers also has their range."""

    name: str
    values: list[str]
    min: NotRequired[float]
    max: NotRequired[float]


class Attributes(TypedDict):
    attributes: list[Attribute]


def steering(view: LiveView, asked: requests.Seeded) -> Steering:
    """A tag is offered if it has an item that could be listed, and if it changes the list."""

    def listed(**changes: object) -> list[object]:
        other = asked.model_copy(update={"why": False, **changes})
        return [row["item_id"] for row in recommend_for(view, other)["items"]]

    def has_items(tag: str) -> bool:
        return bool(listed(k=1, offset=0, tagged=[tag]))

    def changes_list(tag: str) -> bool:
        tagged = getattr(asked, "tagged", None)
        return listed(tags=[*asked.tags, tag], tagged=tagged and [*tagged, tag]) != present

    present = listed()
    useful = (tag for tag in _tags_to_try(view, asked) if has_items(tag) and changes_list(tag))
    return {
        "tags": list(islice(useful, _OFFERED_TAGS)),
        "spent": [tag for tag in asked.tags[:_TRIED_TAGS] if not has_items(tag)],
    }


def attributes(view: LiveView) -> Attributes:
    found: list[Attribute] = []
    for name, texts in attributes_of(view.graph.rows.texts).items():
        cells = texts.series.filter(view.visible.items).drop_nulls()
        if cells.is_empty():
            continue
        counts = values_of(cells).group_by("value").len()
        common = counts.sort("len", "value", descending=[True, False])["value"]
        found.append({"name": name, "values": common.head(_COMMON_VALUES).to_list()})
        if (values := typed(cells)).dtype.is_numeric():
            numbers = values.cast(pl.Float64).to_numpy()
            found[-1] |= {"min": float(numbers.min()), "max": float(numbers.max())}
    return {"attributes": found}


def _tags_to_try(view: LiveView, asked: requests.Seeded) -> list[str]:
    """Those of the latest recent item, then the user's own, then the most used."""
    nothing, codes = np.empty(0, np.int32), []
    items = view.find("item", [row.item_id for row in getattr(asked, "recent", None) or ()][-1:])
    users = nothing if asked.user is None else view.find("user", [asked.user])
    for user, item in ((nothing, items[items >= 0]), (users[users >= 0], nothing)):
        if len(user) or len(item):
            codes += suggested_tags(view, user, item, _TRIED_TAGS, 0).codes.tolist()
    if len(codes) < _TRIED_TAGS:
        uses = view.graph.item_tags.T.matrix.lengths() * view.visible.tags
        common = np.argsort(-uses, kind="stable")[:_TRIED_TAGS]
        codes += common[uses[common] > 0].tolist()
    active = view.find("tag", asked.tags).tolist()
    others = [code for code in dict.fromkeys(codes) if code not in active]
    return view.ids("tag", np.array(others[:_TRIED_TAGS], np.int32))
