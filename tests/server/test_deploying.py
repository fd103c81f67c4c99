"""The files and recipes of the page on deploying, with real nginx in front."""

import json
import os
import random
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import httpx
import polars as pl

from tests.conftest import skip_unless
from tests.pages import blocks
from tests.server.process import FILMS, Server, ok, refused, until

PAGE, KEY = "deploying.md", "a-long-random-key"
CALLING, FEED, *SHOP = blocks(PAGE, "python")
(UNIT,), (DOCKERFILE,) = blocks(PAGE, "ini"), blocks(PAGE, "dockerfile")


def instruction(name):
    return json.loads(re.search(rf"^{name} .*?(\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


@contextmanager
def nginx(server, folder):
    """The address of the server behind the page's block."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    skip_unless(program, "needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    block = blocks(PAGE, "nginx")[0].replace("listen 8080", f"listen {address}")
    block = block.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder / 'pid'}; events {{}}"
        f"http {{ access_log off; {scratch} {block} }}"
    )

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).is_success

    url = f"http://{address}/recommender/"
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            until(answers, "nginx")
            yield url
        finally:
            process.kill()


def follow(recipe, url, monkeypatch):
    for name, value in {"FOLKWALK_URL": url, "FOLKWALK_API_KEY": KEY, "NO_PROXY": "*"}.items():
        monkeypatch.setenv(name, value)
    exec("\n".join([CALLING, *recipe]), names := {})
    return names


def test_the_containers_command_serves_the_feed(tmp_path, monkeypatch):
    _, _, *arguments = instruction("CMD")
    here = {"/srv/site": FILMS, "/var/lib/folkwalk/state": tmp_path / "state"}
    here["0.0.0.0"] = "127.0.0.1"
    with (
        Server(*(here.get(word, word) for word in arguments), key=KEY) as server,
        nginx(server, tmp_path) as url,
        closing(follow([FEED], url, monkeypatch)["api"]) as api,
    ):
        _, *check = instruction("HEALTHCHECK")
        check = [word.replace("http://127.0.0.1:8000", server.url) for word in check]
        subprocess.run([sys.executable, *check], check=True)
        refused(httpx.delete(f"{url}api/users?user=ada"), 401)
        # As a browser sends the page's requests over plain HTTP: with no Sec-Fetch-Site.
        origin = {"Origin": url.removesuffix("/recommender/")}
        assert ok(api.post("api/recommend", json={"user": "ada"}, headers=origin))["items"]
        assert ok(api.get("api/recommend", params={"user": "ada", "deny": ["x" * 8000] * 7}))
        until(lambda: "solaris" in server.listed("bo", k=100), "the new post")
        assert server.stop() == 0


def test_the_unit_is_sound_and_runs_the_containers_command(tmp_path):
    _, *arguments = shlex.split(re.search(r"^ExecStart=(.*)", UNIT, re.MULTILINE)[1])
    assert arguments == [w for w in instruction("CMD")[1:] if w not in ("--host", "0.0.0.0")]
    skip_unless(shutil.which("systemd-analyze"), "needs systemd")
    unit = tmp_path / "folkwalk.service"
    unit.write_text(UNIT.replace("/opt/folkwalk/bin/folkwalk", sys.executable))
    run = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert run.returncode == 0 and unit.name not in run.stderr, run.stderr


def test_the_shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop").mkdir()
    chance, nouns, events = random.Random(0), ["mug", "pot", "jug"], []
    items = [
        (f"{noun}-{n}", f"{noun} {n}", f"{noun}s", chance.choice(["acme", "bolt"]), 10 + n)
        for noun in nouns
        for n in range(12)
    ]
    for visit in range(300):
        noun, user = nouns[visit % 3], f"customer-{visit % 60}"
        for step, n in enumerate(chance.sample(range(12), 3)):
            kinds = ["view", "cart", "purchase"][: step + 1]
            events += [(user, f"{noun}-{n}", kind, 1.7e9 + visit * 3600 + step) for kind in kinds]
    tables = {
        "events": (events, ["user_id", "item_id", "event", "timestamp"]),
        "items": (items, ["item_id", "title", "category", "brand", "price"]),
    }
    for name, (rows, columns) in tables.items():
        pl.DataFrame(rows, columns, orient="row").write_csv(f"shop/{name}.csv")
    _, _, *arguments = shlex.split(blocks(PAGE, "sh")[0])
    with Server(*arguments, key=KEY) as server, nginx(server, tmp_path) as url:
        names = follow(SHOP, url, monkeypatch)
        names["api"].close()
        assert all(item.startswith("mug") for item in names["for_visitor"][:3])
        refused(server.http.get("/api/users?user=visitor"), 404)
