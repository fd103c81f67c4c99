import warnings

import pytest

from folkwalk import FolkwalkError, FolkwalkWarning, read


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in a fresh folder, and give its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def refusal():
    """The one-line message with which `read` turns its arguments down."""

    def refusal(*paths, **options):
        with pytest.raises(FolkwalkError) as caught:
            read(*paths, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture(autouse=True)
def _notes_are_checked_and_not_warnings():
    with warnings.catch_warnings(action="ignore", category=FolkwalkWarning):
        yield
