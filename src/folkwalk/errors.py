"""The failures that a user can cause, and the wording that their messages share."""

import importlib
import re
import shlex
import sys
from numbers import Integral
from types import ModuleType

#: What moves a cursor, breaks a line or reorders text. `re` and polars read this pattern alike.
CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
_SHOWN_LENGTH = 60


class FolkwalkError(Exception):
    """Bad input or a request that cannot be met. The message names the cause and the cure."""


class UnknownIdError(FolkwalkError):
    """A query names a user, item or tag that the model has never seen."""


class FolkwalkWarning(UserWarning):
    """Part of a request was set aside, or the work ahead is long. It goes on all the same."""


def shown(value: object) -> str:
    """A value as a message quotes it: on one short line, with control characters escaped."""
    if value is None:
        return "missing"
    text = str(value)
    if len(text) > _SHOWN_LENGTH:
        text = text[:_SHOWN_LENGTH] + "…"
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    return f'"{text}"' if isinstance(value, str) else text


def printable(text: str) -> str:
    """The text with its control characters spelled out, as in \\x1b."""
    return re.sub(CONTROL, lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise FolkwalkError(f"{name} is {shown(value)}; give a whole number, {least} or more.")
    return int(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # Another environment's pip would not find this folkwalk, so the Python is named.
        command = f'{shlex.quote(sys.executable)} -m pip install "folkwalk[{extra}]"'
        raise FolkwalkError(f"This needs {module}. Install it with: {command}") from error
