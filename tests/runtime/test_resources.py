import math

import pytest

from folkwalk.runtime import threads
from folkwalk.runtime.resources import cpu_quota

OLDER = {"cpu/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "50000 100000"}, 0.5),
        ("0::/a", {"a/cpu.max": "max 100000"}, math.inf),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1", OLDER | {"cpu/cpu.cfs_quota_us": "200000"}, 2),
        ("2:cpu,cpuacct:/", OLDER | {"cpu/cpu.cfs_quota_us": "-1"}, math.inf),
    ],
)
def test_the_cpu_quota_is_the_lowest_that_binds(tmp_path, groups, files, quota):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == quota


def test_the_thread_budget_follows_the_quota_unless_it_is_stated(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quota", lambda: 0.5)
    assert (threads.thread_budget(None), threads.thread_budget(3)) == (1, 3)
