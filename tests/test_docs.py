"""The examples in the README and the manual run, and their links lead somewhere."""

import os
import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import folkwalk as fw
from folkwalk.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# These need a cluster, a server that keeps running, or data that is not ours to ship.
ELSEWHERE = {"spark.md", "serving.md", "papers.md", "benchmarks.md", "scale.md"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.name not in ELSEWHERE and (blocks(p, "python") or blocks(p, "sh"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, checkout, capsys):
    names = {"fw": fw, "data": fw.read("examples/films")}
    for code in blocks(page, "python"):
        exec(code, names)
    printed = capsys.readouterr().out
    for output in blocks(page, "output"):
        assert output in printed
    for line in "".join(blocks(page, "sh")).splitlines():
        if command := re.search(r"(?:^|bin/)folkwalk (.*)", line):
            result = CliRunner().invoke(app, shlex.split(command[1]))
            assert result.exit_code == 0, (line, result.output, result.exception)


@each_page
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = Path(os.path.normpath(page.parent / target)) if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
