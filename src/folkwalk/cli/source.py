"""What a command works on: data files, or one saved model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import folkwalk as fw
from folkwalk.cli.choice import ModelChoice
from folkwalk.cli.groups import flags_given
from folkwalk.cli.help import reading_option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.read_options import ReadFlags

if TYPE_CHECKING:
    from folkwalk.data.dataset import Dataset
    from folkwalk.recommender.recommender import Recommender


@dataclass(frozen=True)
class RoleFlags:
    """The keywords of `read` that say what the files stand for."""

    saves: Annotated[
        list[str] | None,
        reading_option("--saves", "FILE", "Saves: a file, or a database's table or query."),
    ] = None
    tags: Annotated[list[str] | None, reading_option("--tags", "FILE", "Tags, likewise.")] = None
    friends: Annotated[
        list[str] | None, reading_option("--friends", "FILE", "Friends, likewise.")
    ] = None
    items: Annotated[
        list[str] | None, reading_option("--items", "FILE", "Titles, links and dates, likewise.")
    ] = None
    directed: Annotated[
        bool, reading_option("--directed", None, "Friendships run one way, as follows do.")
    ] = False
    stem: Annotated[
        str | None, reading_option("--stem", "LANGUAGE", "Merge tags by stem, such as english.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Source:
    """The DATA_OR_MODEL argument, and every reading option."""

    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATA_OR_MODEL", help="Files, a folder, a zip or a database; or a saved model."
        ),
    ] = None
    reading: ReadFlags
    tables: RoleFlags

    @property
    def inputs(self) -> list[Path]:
        """Every file and folder that was named."""
        tables = self.tables
        named = self.paths, tables.saves, tables.tags, tables.friends, tables.items
        return [Path(os.path.expanduser(path)) for paths in named for path in paths or ()]  # noqa: PTH111

    def saved_model(self) -> Path | None:
        """The model file, if that is what was named."""
        if not self.inputs:
            raise UsageError(
                "Name the data (files, a folder, a zip or a database) or a saved model."
            )
        from folkwalk.store import is_model_file

        # The suffix counts too, so that a damaged model is not reported as a bad CSV file.
        models = [path for path in self.inputs if path.suffix == ".fwalk" or is_model_file(path)]
        if not models:
            return None
        if len(self.inputs) > 1:
            raise UsageError(
                f"{models[0]} is a saved model, so name it alone; folkwalk update adds data to it."
            )
        _refuse(flags_given(self.reading) + flags_given(self.tables), models[0])
        return models[0]

    def dataset(self, *, quiet: bool = False) -> "Dataset":
        """The data in the files, or that which the saved model holds."""
        if saved := self.saved_model():
            from folkwalk.recommender import model_file

            return model_file.read(saved).data
        return self.reading.read(self.paths or (), quiet=quiet, **vars(self.tables))

    def recommender(self, choice: ModelChoice) -> "Recommender":
        """The saved model, or the chosen one fitted on the data."""
        if saved := self.saved_model():
            _refuse([flag for flag in flags_given(choice) if flag != "--threads"], saved)
            return fw.load(saved, threads=choice.threads)
        return self.fit(choice)

    def fit(self, choice: ModelChoice) -> "Recommender":
        model = choice.build()  # first, so that a mistyped setting does not wait for the reading
        return fw.fit(self.dataset(), model, threads=choice.threads)


def _refuse(flags: list[str], saved: Path) -> None:
    if flags:
        raise UsageError(
            f"{saved} is a saved model, which {flags[0]} cannot change. "
            f"Leave {flags[0]} out, or fit again from the data."
        )
