"""The failures that a user can cause."""

import importlib
from types import ModuleType


class FolkwalkError(Exception):
    """Bad input or a request that cannot be met. The message names the cause and the cure."""


class UnknownIdError(FolkwalkError):
    """A query names a user, item or tag that the model has never seen."""


class FolkwalkWarning(UserWarning):
    """Part of a request was set aside, or the work ahead is long. It goes on all the same."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FolkwalkError(
            f'This needs {module}. Install it from your folkwalk checkout: pip install ".[{extra}]"'
        ) from error
