"""The examples in the README and the manual run, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import folkwalk as fw
from folkwalk.cli.app import app
from tests.conftest import skip_unless
from tests.pages import PAGES, ROOT, blocks
from tests.server.process import FILMS, OWN_KEY, Server

# These need a cluster, a server or public data, and have tests of their own.
APART = {"spark.md", "serving.md", "deploying.md", "papers.md"}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def commands(page):
    """The arguments of each call of folkwalk."""
    lines = re.findall(r"(?:^|bin/)folkwalk (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def run(arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, (arguments, result.output, result.exception)
    return result.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p not in APART and (blocks(p, "python") or commands(p))]
)
def test_examples_run(page, checkout, capsys):
    names = {"fw": fw, "data": fw.read("examples/films")}
    for code in blocks(page, "python"):
        exec(code, names)
    printed = capsys.readouterr().out
    for output in blocks(page, "output"):
        assert output in printed
    for arguments in commands(page):
        run(arguments)


def test_the_readmes_shop_is_served(checkout):
    skip_unless(shutil.which("curl"), "needs curl")
    starting, asking = (
        re.findall(r"^\$ (.*)", b, re.MULTILINE) for b in blocks("README.md", "console")
    )
    subprocess.run([sys.executable, *starting[1].split()[1:]], check=True)
    with Server(*starting[2].split()[2:], key=OWN_KEY) as server:
        script = "\n".join(asking).replace("localhost:8000", server.url)
        script = script.replace("curl ", "curl --fail --noproxy '*' -w '\\n' ")
        answer = subprocess.check_output(["sh", "-e", "-c", script], text=True).splitlines()[-1]
    shown = blocks("README.md", "console")[1].splitlines()[-1]
    assert re.match(".*?".join(re.escape(part.strip()) for part in shown.split("…")), answer)


def test_the_serving_examples_run(checkout):
    skip_unless(shutil.which("curl"), "needs curl")
    with Server(FILMS, "--state", "state", key=OWN_KEY) as server:
        assert server.says("Ready.*")[0] in blocks("serving.md", "console")[0]
        script = blocks("serving.md", "sh")[0].replace("localhost:8000", server.url)
        script = script.replace("curl ", "curl --fail --noproxy '*' -w '\\n' ")
        answers = subprocess.check_output(["sh", "-e", "-c", script]).splitlines()
        assert json.loads(answers[-1])["items"][0]["source"] == "walk"
        server.post("events", **json.loads(blocks("serving.md", "json")[0]))
        backup, (_, *serving) = commands("serving.md")
        run(backup)
    with Server(*serving, key=OWN_KEY) as copy:
        assert copy.held("nia") == ["alien"] and copy.http.headers == server.http.headers


@pytest.mark.parametrize(
    "arguments", [each for each in commands("papers.md") if each[0] == "reproduce"], ids=" ".join
)
def test_the_papers_examples_run(arguments, checkout, shared):
    for source in [*shared.glob("cases/delicious"), *shared.glob("data/*/*")]:
        if source.name == Path(arguments[2]).parts[0]:
            Path(source.name).symlink_to(source)
    assert "claims held" in run([*arguments, "--quick"])


def test_a_model_takes_one_file_and_one_line(checkout, tmp_path):
    package = shutil.copytree(Path(fw.__file__).parent, tmp_path / "src" / "folkwalk")
    source, line = (blocks("contributing.md", language)[0] for language in ("python", "diff"))
    (package / "models" / "three_steps.py").write_text(source)
    registry, last = package / "models" / "registry.py", "# isort: on"
    registry.write_text(registry.read_text().replace(last, line.removeprefix("+") + last))

    def python(*arguments):
        settings = os.environ | {"PYTHONPATH": str(package.parent)}
        return subprocess.check_output([sys.executable, *arguments], env=settings, text=True)

    python(
        "-c", "import folkwalk as fw; fw.tune(fw.read('examples/films'), fw.ThreeSteps, trials=2)"
    )
    for example in blocks("contributing.md", "console")[0].split("$ folkwalk ")[1:]:
        arguments, _, output = example.partition("\n")
        assert python("-m", "folkwalk", *shlex.split(arguments)).endswith(output)


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = Path(os.path.normpath(page.parent / target)) if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
