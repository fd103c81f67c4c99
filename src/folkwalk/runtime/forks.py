"""A refusal where polars would hang: a forked child has its parent's locks but not its threads."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar, cast

from folkwalk.errors import FolkwalkError

Guarded = TypeVar("Guarded", bound=Callable[..., Any])

_forked_with_polars = False


def guarded(target: Guarded) -> Guarded:
    """Make a function, or a class's constructor and public methods, refuse to run in such a child.

    A generator that one returns refuses at each step, since it may be read after a later fork.
    """
    if isinstance(target, type):
        for name, member in list(vars(target).items()):
            if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
                setattr(target, name, guarded(member))
        return target

    @wraps(target)
    def checked(*args: Any, **kwargs: Any) -> Any:
        _refuse()
        result = target(*args, **kwargs)
        return _guarded_steps(result) if inspect.isgenerator(result) else result

    return cast(Guarded, checked)


def _guarded_steps(steps: Iterator[Any]) -> Iterator[Any]:
    _refuse()
    for step in steps:
        yield step
        _refuse()


def _refuse() -> None:
    if _forked_with_polars:
        raise FolkwalkError(
            "folkwalk cannot run in a process that was forked after polars was loaded. "
            'Start workers with multiprocessing.get_context("spawn").'
        )


def _note_fork() -> None:
    global _forked_with_polars
    _forked_with_polars = "polars" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
