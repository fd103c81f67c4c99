"""Time every feature, through every interface, for every model, on a small and a large site.

python -m benchmarks.features [--size ...] [--model ...] [--interface ...] [--only TEXT] [-o FILE]

Each line has the time, its floor and their ratio; a summary in Markdown follows.
"""

import argparse
import re
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl

import folkwalk as fw
from benchmarks.common import THREADS
from benchmarks.features import cluster, command, formats, peers, questions, serving, upkeep
from benchmarks.features.site import SIZES, Site
from benchmarks.features.table import Feature, Table, in_turns
from folkwalk.models.registry import DEFAULT_MODEL, MODELS
from tests.spark.cluster import two_executors

INTERFACES = ("python", "command", "http", "spark")


class Run:
    """One site. Python is always timed, since the other interfaces are set beside it."""

    def __init__(self, site: Site, asked: argparse.Namespace, table: Table) -> None:
        self.site, self.asked, self.table = site, asked, table
        self.bare_start = command.bare_start()
        self.in_python = {"read all": in_turns(lambda _: fw.read(site.files))[0]}
        self.fitted = []

    def add(self, model, interface, feature, beside, seconds, floor) -> None:
        labels = {"size": self.site.size, "model": model, "interface": interface}
        self.table.add(**labels, feature=feature, beside=beside, seconds=seconds, floor=floor)

    def time(self, model: str, features, always: bool = False) -> list[Feature]:
        chosen = [each for each in features if always or re.search(self.asked.only, each.name)]
        for feature in chosen:
            spent, floor = in_turns(feature.call, feature.floor)
            self.in_python[feature.name] = spent
            floor += sum(self.in_python[name] for name in feature.beyond)
            self.add(model, "Python", feature.name, feature.beside, spent, floor)
        return chosen

    def time_commands(self, model: str, features: list[Feature]) -> None:
        for feature in features if "command" in self.asked.interface else ():
            if feature.command:
                work = sum(self.in_python[name] for name in (feature.name, *feature.after))
                spent, floor = command.folkwalk(feature.command), self.bare_start + work
                self.add(model, "Command", feature.name, command.BESIDE, spent, floor)

    def time_model(self, name: str) -> None:
        site, settings, saved = self.site, MODELS[name](), self.site.folder / f"{name}.fwalk"
        fw.fit(fw.Dataset(site.tables["saves"].head(2000)), settings)  # loads its kernels
        made = {}
        fit = Feature(
            "fit",
            lambda _: made.update(model=fw.fit(site.data, settings, threads=THREADS)),
            "the peer's",
            lambda _: made.update(peer=peers.fit(settings, site.data)),
            ["fit", site.files, "--model", name, "-o", site.folder / "fitted.fwalk"],
            after=("read all", "save"),
        )
        timed = self.time(name, [fit], always=True)
        model = made["model"]
        model.save(saved)
        build = upkeep.building_seconds(site, model) if model.learned else self.in_python["fit"]
        self.in_python["build"] = build
        timed += self.time(name, upkeep.storing(site, model, saved), always=True)
        timed += self.time(name, questions.features(site, model, made["peer"], saved))
        if isinstance(settings, DEFAULT_MODEL):
            timed += self.time(name, questions.of_the_graph(site, model, saved))
        timed += self.time(name, upkeep.features(site, model, saved))
        self.time_commands(name, timed)
        if "command" in self.asked.interface and site.size == "small":
            spent = command.folkwalk(
                ["recommend", *fit.command[1:4], "--user", site.user(0)], cold=True
            )
            floor = command.bare_start(cold=True) + self.in_python["fit"]
            self.add(name, "Command", "the first run", "a bare start that compiles", spent, floor)
        if "http" in self.asked.interface:
            add = partial(self.add, name, "HTTP")
            serving.measure(site, saved, timed, self.in_python, self.bare_start, add)
        self.fitted.append((model, dict(self.in_python)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in (("--size", SIZES), ("--model", MODELS), ("--interface", INTERFACES)):
        parser.add_argument(flag, nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--only", default="", help="a pattern for the features' names")
    parser.add_argument("--no-reading", action="store_true", help="skip the file formats")
    parser.add_argument("-o", "--output", type=Path, help="write every row to this CSV file")
    asked, table, runs = parser.parse_args(), Table(), []
    with ExitStack() as stack:
        for size in asked.size:
            site = Site(size, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            runs.append(run := Run(site, asked, table))
            if not asked.no_reading:
                run.time_commands("", run.time("", formats.features(site)))
            for name in asked.model:
                run.time_model(name)
        if "spark" in asked.interface:  # last, so that Java's threads disturb nothing else
            spark, _ = stack.enter_context(two_executors({}))
            cluster.warm_up(spark, runs[0].site)
            for run in runs:
                for model, in_python in run.fitted:
                    add = partial(run.add, model.model.name, "Spark")
                    cluster.measure(spark, run.site, model, in_python, add)
    print(f"\n{table.summary()}")
    if asked.output:
        pl.DataFrame(table.rows).write_csv(asked.output)


if __name__ == "__main__":
    main()
