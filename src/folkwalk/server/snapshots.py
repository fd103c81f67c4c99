"""A model as the server's processes share it: a model file in memory, which no path leads to.

So a rebuild need not reach the disk, and nothing can write into what the workers have mapped.
"""

import os
import tempfile
from typing import BinaryIO

from folkwalk import store
from folkwalk.recommender import model_file
from folkwalk.recommender.recommender import Recommender
from folkwalk.recommender.training import load
from folkwalk.server.view import LiveView
from folkwalk.server.warm_up import warm_up


def warm_view(model: Recommender) -> LiveView:
    view = LiveView(model)
    warm_up(view)
    return view


def shared(model: Recommender) -> BinaryIO:
    """With all that serving derives from the model, so that no worker computes its own copy."""
    warm_view(model)
    file = _in_memory()
    store.dump(file, *model_file.parts(model.saved._replace(cache=model.graph.cache.contents())))
    file.flush()
    return file


def mapped(descriptor: int) -> Recommender:
    return load(f"/dev/fd/{descriptor}", threads=1, mmap=True)


def _in_memory() -> BinaryIO:
    # Not /dev/shm, which a container limits to 64 MB.
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("folkwalk-snapshot"), "wb")
    return tempfile.TemporaryFile()
