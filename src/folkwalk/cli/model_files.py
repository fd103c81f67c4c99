"""The commands that write a model file."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import folkwalk as fw
from folkwalk.cli.choice import ModelChoice, Threads
from folkwalk.cli.help import option
from folkwalk.cli.messages import UsageError, say
from folkwalk.cli.output import FormatOption, Output
from folkwalk.cli.read_options import ReadFlags
from folkwalk.cli.source import Source
from folkwalk.cli.targets import check_target, is_data_file, tidy_on_termination
from folkwalk.errors import FolkwalkError, counted

if TYPE_CHECKING:
    from folkwalk.recommender.recommender import Recommender


def fit(
    *,
    target: Annotated[Path, option("--output -o", "FILE", "The model file, such as site.fwalk.")],
    format: FormatOption = None,
    choice: ModelChoice,
    source: Source,
) -> None:
    """Fit a model, save it, and say what each source of data contributes."""
    output = Output(format)
    output.check()
    _check(target, [*([] if source.saved_model() else source.inputs), choice.settings])
    model = source.fit(choice)
    _save(model, target)
    summary = model.summary()
    output.write(summary, readable=[summary if summary["share"].count() else summary.drop("share")])


def update(
    *,
    saved: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    target: Annotated[
        Path, option("--output -o", "FILE", "The new model file. It may be MODEL itself.")
    ],
    add: Annotated[
        list[str] | None, option("--add", "DATA", "Saves, tags or friends to add.")
    ] = None,
    add_items: Annotated[
        list[str] | None,
        option("--add-items", "FILE", "Titles, links, dates or availability to set."),
    ] = None,
    remove: Annotated[
        list[str] | None, option("--remove", "DATA", "Rows to take out, first.")
    ] = None,
    forget_user: Annotated[
        list[str] | None, option("--forget-user", "ID", "Erase every trace of a user.")
    ] = None,
    forget_item: Annotated[
        list[str] | None, option("--forget-item", "ID", "Erase every trace of an item.")
    ] = None,
    threads: Threads = None,
    reading: ReadFlags,
) -> None:
    """Add rows to a saved model, remove rows, or forget users and items.

    What the model has learned stays as it is. Each change can be given more than once.
    """
    if not (add or add_items or remove or forget_user or forget_item):
        raise UsageError("Give --add, --add-items, --remove, --forget-user or --forget-item.")
    from folkwalk.cli.id_files import only_known

    _check(target, map(Path, [*(add or ()), *(add_items or ()), *(remove or ())]))
    model = fw.load(saved, threads=threads)
    if add or add_items or remove:
        read = partial(reading.read_more, model.data)
        model = model.update(
            add=read(add or (), items=add_items) if add or add_items else None,
            remove=read(remove) if remove else None,
        )
    if forget_user or forget_item:
        users = only_known("--forget-user", "user", model.data.user_ids, forget_user or [])
        items = only_known("--forget-item", "item", model.data.item_ids, forget_item or [])
        model = model.forget(users, items)
    _save(model, target)


def _check(target: Path, inputs: Iterable[Path | None]) -> None:
    from folkwalk.store import is_model_file

    check_target(target, inputs)
    # `fit -o data/*.csv` makes the first of the files the output, and so no input.
    if is_data_file(target) and not is_model_file(target):
        raise FolkwalkError(f"-o would overwrite the data in {target}. Name a .fwalk file.")


def _save(model: "Recommender", target: Path) -> None:
    with tidy_on_termination():
        model.save(target)
    users, items = counted(model.graph.users, "user"), counted(model.graph.items, "item")
    say(f"Saved {target}: {model.model.name}, {users}, {items}.")
