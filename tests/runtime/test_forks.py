import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

PROGRAM = """
import os, signal
import folkwalk as fw
from folkwalk.runtime.forks import guarded

@guarded
class Counter:
    def count(self):
        yield from (1, 2)

    def _private(self):
        return "private"

{before}
counter = Counter()
begun = counter.count()
next(begun)
if os.fork():
    os.wait()
    print(list(begun))
else:
    signal.alarm(60)
    for call in ({calls}):
        try:
            print(call(), flush=True)
        except fw.FolkwalkError as error:
            print("spawn" in str(error) and "refused", flush=True)
    os._exit(0)
"""


def printed(before, calls):
    command = [sys.executable, "-c", PROGRAM.format(before=before, calls=calls)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def test_a_child_works_if_its_parent_only_imported_folkwalk():
    data = "fw.Dataset(dict(user_id=[1, 1], item_id=[1, 2]))"
    calls = f"lambda: list(begun), lambda: fw.split({data}).train"
    assert printed("", calls) == ["[2]", "<Dataset: 1 user, 1 item, 1 save>", "[2]"]


def test_a_child_is_refused_if_its_parent_had_loaded_polars():
    calls = "counter.count, lambda: next(begun), counter._private, lambda: fw.split(None)"
    found = printed("import polars", calls)
    assert found == ["refused", "refused", "private", "refused", "[2]"]
