"""The site's rules: `where`, `unless`, `max_per` and `boost`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from folkwalk.data.raw import NO, YES
from folkwalk.errors import FolkwalkError, shown, whole_number
from folkwalk.kernels.jit import Array
from folkwalk.recommender.attributes import DAY, Condition, Range, Values
from folkwalk.recommender.view import View

MOST_BOOST = 1000
MOST_CHOICES = 1000
_FLAGS = {True: (*YES, 1.0), False: (*NO, 0.0)}
_EXACT = 2**53  # larger whole numbers are codes, which a float would confuse with their neighbours


def matches(view: View, option: str, rules: Any) -> Iterator[Array]:
    """For each rule of `where` or `unless`, a mask of the items that meet it."""
    for name, given in _by_attribute(option, rules, '{"brand": "acme"}'):
        yield view.matching(name, _condition(f"{option}, {shown(name)}", given))


class Boosts:
    """What multiplies each item's odds."""

    def __init__(self, view: View, rules: Any) -> None:
        self._tables: list[tuple[Values, Array, Array]] = []
        #: No item's factor is larger.
        self.most = 1.0
        example = '{"category": {"sale": 2.0}}'
        for name, given in _by_attribute("boost", rules, example):
            values, label = view.attribute(name), f"boost, {shown(name)}"
            by_code = {
                code: _factor(label, factor)
                for choice, factor in _by_attribute(label, given, example)
                for code in values.codes(_choices(label, _untyped(choice))).tolist()
            }
            codes = sorted(by_code)
            factors = np.array([*map(by_code.get, codes), 1.0])
            self._tables.append((values, np.array([*codes, values.of_items.width]), factors))
            self.most *= np.sort(factors)[::-1][: values.most_an_item].clip(1).prod()

    def __bool__(self) -> bool:
        return bool(self._tables)

    def of(self, items: Array) -> Array:
        result = np.ones(len(items))
        for values, codes, factors in self._tables:
            held = values.of_items.take(items)
            places = codes.searchsorted(held.indices)
            hit = codes[places] == held.indices
            np.multiply.at(result, held.row_of_each_edge()[hit], factors[places[hit]])
        return result


class Quotas:
    """How many items that share a value one list may have."""

    def __init__(self, view: View, rules: Any) -> None:
        self._limits = [
            (view.attribute(name), whole_number(f"max_per, {shown(name)}", limit, 1))
            for name, limit in _by_attribute("max_per", rules, '{"brand": 2}')
        ]

    def __bool__(self) -> bool:
        return bool(self._limits)

    def chosen(self, items: list[int], count: int) -> list[int]:
        """The places of the first `count` items that fit, each after those chosen before it."""
        tallies: list[tuple[Any, Any, int, dict[int, int]]] = [
            (values.of_items.indptr.data, values.of_items.indices.data, limit, {})
            for values, limit in self._limits
        ]
        places: list[int] = []
        for place, item in enumerate(items):
            held = [
                (used, code, limit)
                for starts, codes, limit, used in tallies
                for code in codes[starts[item] : starts[item + 1]]
            ]
            if all(used.get(code, 0) < limit for used, code, limit in held):
                for used, code, _ in held:
                    used[code] = used.get(code, 0) + 1
                places.append(place)
                if len(places) == count:
                    break
        return places

    def shut_out_by(self, listed: Array) -> Iterator[Array]:
        """Masks of the items for which a list that starts so has no more room."""
        for values, limit in self._limits:
            codes, counts = np.unique(values.of_items.take(listed).indices, return_counts=True)
            yield values.having(codes[counts >= limit])


def _by_attribute(option: str, rules: Any, example: str) -> Iterable[tuple[Any, Any]]:
    if rules is None:
        return ()
    if not isinstance(rules, Mapping):
        raise FolkwalkError(f"{option} is {shown(rules)}; give a mapping, such as {example}.")
    _few(option, len(rules))
    return rules.items()


def _condition(label: str, given: Any) -> Condition:
    if not isinstance(given, Mapping):
        is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        choices = list(given) if is_many else [given]
        _few(label, len(choices))
        return tuple(each for choice in choices for each in _choices(label, choice))
    ends = [_end(label, given.get(end)) for end in ("min", "max")]
    if given.keys() - {"min", "max"} or len({type(end) for end in ends if end is not None}) != 1:
        raise FolkwalkError(f'{label}: a range has "min", "max" or both, as numbers or as dates.')
    return Range(*ends)


def _choices(label: str, choice: Any) -> tuple[str | float, ...]:
    """The ways in which a catalogue may spell a value."""
    if isinstance(choice, bool | np.bool_):
        return _FLAGS[bool(choice)]
    if isinstance(choice, str | date) or (
        isinstance(choice, Integral) and abs(int(choice)) >= _EXACT
    ):
        return (str(choice),)
    if isinstance(choice, Real | Decimal) and np.isfinite(number := float(choice)):
        return (int(number) if number.is_integer() else number,)
    raise FolkwalkError(f"{label}: a value is {shown(choice)}; give text, a number or a flag.")


def _untyped(key: Any) -> Any:
    """A key in JSON is always text."""
    return {"true": True, "false": False}.get(key, key)


def _end(label: str, end: Any) -> float | str | None:
    if end is None:
        return None
    if isinstance(end, date) or re.match(DAY, str(end)):
        return str(end).replace("T", " ")
    with suppress(TypeError, ValueError, OverflowError):
        if not np.isnan(number := float(end)):
            return number
    raise FolkwalkError(f"{label}: {shown(end)} is neither a number nor a date such as 2024-01-31.")


def _factor(label: str, factor: Any) -> float:
    if not isinstance(factor, Real) or factor < 1 / MOST_BOOST or not factor <= MOST_BOOST:
        raise FolkwalkError(
            f"{label}: a factor is {shown(factor)}; give a number from {1 / MOST_BOOST} to "
            f"{MOST_BOOST:,}. To drop items, use unless."
        )
    return float(factor)


def _few(label: str, count: int) -> None:
    if count > MOST_CHOICES:
        raise FolkwalkError(f"{label} has {count:,} entries; give at most {MOST_CHOICES:,}.")
