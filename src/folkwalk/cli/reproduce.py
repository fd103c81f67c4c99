"""The command that reruns a paper's experiments."""

from enum import StrEnum
from typing import Annotated

import typer

from folkwalk.cli.choice import Threads
from folkwalk.cli.documents import Publishing
from folkwalk.cli.evaluate import Seed
from folkwalk.cli.help import scoring_option
from folkwalk.cli.messages import say
from folkwalk.cli.source import Source


class Paper(StrEnum):
    ZHANG = "zhang"
    PONGNUMKUL = "pongnumkul"


def reproduce(
    *,
    paper: Annotated[
        Paper, typer.Argument(metavar="PAPER", case_sensitive=False, help="zhang or pongnumkul.")
    ],
    quick: Annotated[
        bool, scoring_option("--quick", None, "A coarse form that takes seconds.")
    ] = False,
    seed: Seed = 0,
    threads: Threads = None,
    publishing: Publishing,
    source: Source,
) -> None:
    """Rerun a paper's experiments on your data, and see which of its claims hold.

    zhang (2013) needs tags that users gave. pongnumkul (2015) also needs saves and friends.
    """
    publishing.check(*source.inputs)
    from folkwalk.evaluation.papers import pongnumkul, zhang

    run = zhang.reproduce if paper is Paper.ZHANG else pongnumkul.reproduce
    result = run(source.dataset(), quick=quick, seed=seed, threads=threads, on_stage=say)
    publishing.write(result, result.scores)
