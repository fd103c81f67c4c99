"""Each test runs in both browsers, one at a desk's width and the other at a phone's.

Those that depend on the layout run at both widths in each. All share servers, under their own ids.
"""

import shutil
from itertools import count

import polars as pl
import pytest

import folkwalk as fw
from tests.page.browser import Page, launch
from tests.page.proxy import Proxy
from tests.server import conftest as server_fixtures
from tests.server.process import FILMS, Server, until

KEY = "open-sesame"
ARTISTS = {"a1": "AC/DC", "a2": "Björk", "a3": "Trentemøller"}
MARKUP = '<img src="static/icon.svg"><b>'
_WINDOWS = {"desk": (1200, 800), "phone": (340, 680)}
_numbers = count()

at_both_widths = pytest.mark.parametrize("page", _WINDOWS, indirect=True)


@pytest.fixture(scope="package")
def catalogue():
    films = pl.read_csv(FILMS / "items.csv").rename({"item": "item_id"})
    year = pl.col("title").str.extract(r"\((\d{4})\)$").cast(pl.Int64)
    return films.with_columns(year=year, decade=(year // 10 * 10).cast(pl.String) + "s")


@pytest.fixture(scope="package")
def model_file(catalogue, tmp_path_factory):
    """The example, with attributes, and with names that are hard to search for or to show."""
    films = fw.read(FILMS)
    titles = ARTISTS | {"markup": MARKUP}
    others = pl.DataFrame({"item_id": list(titles), "title": list(titles.values())})
    others = others.with_columns(url=pl.lit("javascript:void(0)"))
    rows = [(MARKUP, "a1", "ac/dc"), (MARKUP, "a2", "bjork"), (MARKUP, "markup", MARKUP)]
    tags = pl.DataFrame(rows, ["user_id", "item_id", "tag"], orient="row")
    data = fw.Dataset(
        saves=films.saves,
        tags=pl.concat([films.tags, tags], how="diagonal"),
        friends=films.friends,
        items=pl.concat([catalogue, others], how="diagonal"),
    )
    path = tmp_path_factory.mktemp("model") / "films.fwalk"
    fw.fit(data).save(path)
    return path


server = server_fixtures.unhurried  # on this package's model file


@pytest.fixture(scope="package")
def read_only(model_file):
    """It has a key, and trouble: after it took up a new copy of its file, that was ruined."""
    path = shutil.copy(model_file, model_file.with_stem("ruined"))
    with Server(path, key=KEY) as server:
        shutil.copy(model_file, path)
        until(lambda: server.get("info")["refreshed_at"], "the new copy")
        path.write_text("not a model")
        until(lambda: server.get("info")["failures"], "the failure")
        yield server


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as proxy:
        yield proxy


@pytest.fixture
def user(server):
    """Someone new, who has saved one film."""
    name = f"user{next(_numbers)}"
    server.save(name, "alien")
    return name


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def driver(request):
    with launch(request.param) as driver:
        yield driver


@pytest.fixture
def page(request, driver):
    window = getattr(request, "param", "desk" if driver.name == "firefox" else "phone")
    page = Page(driver, *_WINDOWS[window])
    yield page
    page.leave()
