import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a cluster, servers or browsers run in one process, as does each file."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder in ("spark", "page", "server") else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def skip_unless(present, reason):
    """Skip for a user who lacks something optional. CI must have everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and frozen cases."""
    folder = Path(os.environ.get("FOLKWALK_SHARED", Path(__file__).parents[2] / "shared"))
    skip_unless(folder.is_dir(), "set FOLKWALK_SHARED to the folder of public data")
    return folder
