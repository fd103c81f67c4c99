"""`evaluate`: several models on the same splits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from folkwalk.data.dataset import Dataset
from folkwalk.errors import FolkwalkError, whole_number
from folkwalk.evaluation.metrics import Objective
from folkwalk.evaluation.protocol import sampled, splits_of, validation
from folkwalk.evaluation.replay import Replay
from folkwalk.evaluation.results import Evaluation
from folkwalk.evaluation.runs import run
from folkwalk.evaluation.splits import Split, SplitBy
from folkwalk.evaluation.tuning import MOST_USERS, search
from folkwalk.models.base import Model
from folkwalk.models.registry import DEFAULT_MODEL, as_model, model_named

Models = Model | Iterable[Model] | Mapping[str, Model]

_RIVALS = ("similarity-walk", "restart-walk", "item-knn", "popular")


def evaluate(
    data: Dataset,
    models: Models | None = None,
    *,
    metric: str = "ndcg",
    k: int = 10,
    split: SplitBy | None = None,
    repeats: bool = False,
    goal: str | None = None,
    runs: int = 1,
    seed: int = 0,
    trials: int = 0,
    ablate: bool = True,
    keep_fill: bool = True,
    max_users: int | None = MOST_USERS,
    threads: int | None = None,
) -> Evaluation:
    """Fit each model on part of the data, and score its lists against the rest.

    Args:
        models: One, several, or a dict that names them. By default, the walks and a few baselines.
        metric: What the models are ranked by. Every metric is measured.
        k: The length of each list.
        split: What is held out: the "future", a share of each user's items, their "last" one, or
            all from a date on. By default the future where the dates allow it, and else a fifth.
        repeats: In the future, whether items that the user has had before count too.
        goal: In the future, the one kind of event that counts. By default, that of the models.
        runs: How many random draws to average over. Run r has the seed `seed + r`.
        trials: Tune each model afresh within each run's training data, with this many fits.
        ablate: Also fit without the tags, without the friendships, and without both.
        keep_fill: Whether the popular items that fill up short lists are scored.
        max_users: Score a random sample of this many users at most; None scores everyone.
    """
    objective = Objective(metric, k, keep_fill, threads)
    whole_number("trials", trials, 0)
    named = {} if models is None else _named(models)
    first = splits_of(data, split, seed, repeats, goal, named.values())
    is_random = isinstance(first[0], Replay) or isinstance(first[0].rule, float)
    if whole_number("runs", runs, 1) > 1 and not is_random:
        raise FolkwalkError(
            f"runs is {runs}, but holding out {first[0].description} can be done only one way. "
            "Leave runs at 1, or split by a share."
        )
    named = named or _named(_default_models(first[0]))

    parts, chosen = defaultdict(list), []
    for number, own_seed in enumerate(range(seed, seed + runs)):
        tests = splits_of(data, split, own_seed, repeats, goal, named.values()) if number else first
        tuned = named
        if trials:
            inner = sampled(validation(tests[0], own_seed), max_users, own_seed)
            tuned = {n: search(m, inner, objective, trials, own_seed) for n, m in named.items()}
        chosen.append(tuned)
        label = f"Run {number + 1} of {runs}"
        for name, found in run(sampled(tests, max_users, seed), tuned, objective, ablate, label):
            labels = pl.DataFrame({"run": number, "model": name})
            for table, rows in found.items():
                parts[table].append(labels.join(rows, how="cross", maintain_order="right"))
    results = {table: pl.concat(rows) for table, rows in parts.items()}
    about = {"runs": int(runs), "seed": int(seed), "trials": int(trials)}
    return Evaluation(results, chosen[0], first, objective, **about)


def _default_models(test: Split) -> list[Model]:
    names, settings = [*_RIVALS], {}
    if test.whole.rows.item_time is not None:
        names.append("newest")
    if isinstance(test, Replay):
        names += ["trending", "sequential-rules"]
        if test.repeats or test.goal:  # otherwise it could only list what is popular
            names.append("own-items")
        if test.goal:
            settings["goal"] = test.goal
    return [DEFAULT_MODEL(**settings), *(model_named(name)() for name in names)]


def _named(models: Models) -> dict[str, Model]:
    """Models of one kind are told apart by their settings."""
    if isinstance(models, Mapping):
        named = {str(name): as_model(model) for name, model in models.items()}
    else:
        many = isinstance(models, Iterable) and not isinstance(models, Model | str)
        distinct = dict.fromkeys(map(as_model, models if many else [models]))
        counts = Counter(model.name for model in distinct)
        named = {
            model.name if counts[model.name] == 1 else _with_settings(model): model
            for model in distinct
        }
    if not named:
        raise FolkwalkError(
            "models is empty; give at least one, or leave it out for the usual ones."
        )
    return named


def _with_settings(model: Model) -> str:
    changed = model.model_dump(exclude_defaults=True)
    return " ".join([model.name, *(f"{name}={value}" for name, value in changed.items())])
