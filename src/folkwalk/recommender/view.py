"""A fitted model as queries see it. A server's view also has the events since its snapshot."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from folkwalk.data.attributes import attributes_of
from folkwalk.data.dataset import Dataset
from folkwalk.data.impressions import site_clock
from folkwalk.data.meanings import Meanings
from folkwalk.data.rows import NOBODY, Rows, span_of
from folkwalk.data.vocabulary import Vocabulary
from folkwalk.errors import UnknownIdError, shown
from folkwalk.graph.sparse import Sparse
from folkwalk.kernels.jit import Array
from folkwalk.models.people import People
from folkwalk.models.scorers import Scorer
from folkwalk.recommender.attributes import Attribute, Condition, Values, known_name

Noun = Literal["user", "item", "tag"]
_SEVERAL = 3


class Visible(NamedTuple):
    """Masks of the graph's nodes that an answer may name."""

    users: Array
    items: Array
    tags: Array


class View:
    """A code of -1 is unknown, and one past the graph's is known but has no node yet."""

    def __init__(self, data: Dataset, scorer: Scorer) -> None:
        self.data, self.scorer, self.graph = data, scorer, scorer.graph
        self.meanings: Meanings = data.contents.meanings
        users, tags = (np.ones(count, np.bool_) for count in (self.graph.users, self.graph.tags))
        self._visible = Visible(users, data.rows.item_available, tags)
        self._attributes: dict[str, Attribute] = {}

    @cached_property
    def people(self) -> People:
        return People(self.graph)

    @cached_property
    def fill_places(self) -> Array:
        """Each item's place in the order in which short lists are filled."""
        places = np.empty(self.graph.items, np.int32)
        places[self.scorer.fallback()] = np.arange(self.graph.items, dtype=np.int32)
        return places

    @cached_property
    def clock(self) -> int:
        return site_clock(self.graph.rows.saves)

    @cached_property
    def public_tags(self) -> Array:
        """A mask of the tags that the site gave, or several people. Others may be private."""
        public: Array = self.graph.user_tags.matrix.column_counts() >= _SEVERAL
        taggings = self.graph.rows.taggings
        public[taggings.tag[span_of(NOBODY, taggings.user)]] = True
        return public

    def attribute(self, name: Any) -> Values:
        """What a rule names: a column of the catalogue, or "tag"."""
        columns = attributes_of(self.graph.rows.texts)
        if (name := known_name(name, ["tag", *columns])) == "tag":
            return Values(
                name,
                self.graph.item_tags,
                lambda tags: self.nodes("tag", self.find("tag", [*map(str, tags)])),
            )
        if name not in self._attributes:
            self._attributes[name] = Attribute(name, columns[name].series)
        return self._attributes[name]

    def matching(self, name: Any, condition: Condition) -> Array:
        """A mask of the items whose attribute meets the condition."""
        return self.attribute(name).matching(condition)

    @property
    def visible(self) -> Visible:
        return self._visible

    def vocabulary(self, noun: Noun) -> Vocabulary:
        vocabulary: Vocabulary = getattr(self.data.contents.names, noun)
        return vocabulary

    def find(self, noun: Noun, ids: Sequence[Any]) -> Array:
        return self.vocabulary(noun).find(ids)

    def nodes(self, noun: Noun, codes: Array) -> Array:
        """The codes, with -1 for those that the graph does not have."""
        return np.where(codes < len(self.vocabulary(noun)), codes, -1).astype(np.int32)

    def ids(self, noun: Noun, codes: Array) -> list[Any]:
        return self.vocabulary(noun).take(codes).to_list()

    def details(self, items: Array) -> dict[str, list[str | None]]:
        """The items' titles and URLs, each only if some item has one."""
        return {name: texts.to_list() for name, texts in self.data.details(items).items()}

    def rows(self, users: Array) -> Rows | None:
        """Rows that hold these users' as they are now. None if the graph's own do."""
        return None

    def tags_of_new(self, items: Array) -> Sparse:
        """A row for each item: its tags, if it has no node yet."""
        return Sparse.empty(len(items), self.graph.tags)

    def new_holders(self, item: int) -> Array:
        """Those who took the item up since the graph was built."""
        return np.empty(0, np.int32)

    def unknown(self, noun: Noun, id: Any, cure: str = "") -> UnknownIdError:
        close = self.vocabulary(noun).closest(id)
        hint = "" if close is None else f"Did you mean {shown(close)}?"
        return UnknownIdError(" ".join(filter(None, [f"No {noun} {shown(id)}.", hint, cure])))
