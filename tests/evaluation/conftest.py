import pytest

from tests.evaluation.sites import community


@pytest.fixture(scope="session")
def site():
    return community()
