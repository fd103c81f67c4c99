"""The commands that ask a model something."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from folkwalk.cli.choice import ModelChoice
from folkwalk.cli.filters import Filters, Length, Offset, files_in, list_options, read_events
from folkwalk.cli.groups import flags_given
from folkwalk.cli.help import option
from folkwalk.cli.messages import UsageError
from folkwalk.cli.output import Output
from folkwalk.cli.source import Source


class OnUnknown(StrEnum):
    ERROR = "error"
    POPULAR = "popular"
    SKIP = "skip"


def recommend(
    *,
    user: Annotated[list[str] | None, option("--user", "ID", "Whose list. Repeatable.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="A list for every user.")] = False,
    item: Annotated[
        list[str] | None, option("--item", "ID", "An item that a visitor likes. Repeatable.")
    ] = None,
    tag: Annotated[
        list[str] | None, option("--tag", "TAG", "A tag that they like. Repeatable.")
    ] = None,
    friend: Annotated[
        list[str] | None, option("--friend", "ID", "A friend of theirs. Repeatable.")
    ] = None,
    on_unknown: Annotated[
        OnUnknown,
        typer.Option(metavar="POLICY", help="For an unknown --user: error, popular or skip."),
    ] = OnUnknown.ERROR,
    k: Length = 10,
    filters: Filters,
    output: Output,
    choice: ModelChoice,
    source: Source,
) -> None:
    """List the best items for users, or for a visitor.

    --item, --tag and --friend describe a visitor. With a --user, they steer that user's list.
    """
    seeded = bool(item or tag or friend)
    if everyone == bool(user or seeded):
        raise UsageError("Say who it is for: either --all, or --user, --item, --tag or --friend.")
    if seeded and user and (len(user) > 1 or on_unknown is not OnUnknown.ERROR):
        raise UsageError("--item, --tag and --friend steer one --user, who must be known.")
    output.check(*source.inputs, *files_in(filters), choice.settings)
    model = source.recommender(choice)
    options = list_options(filters, model.data, source.reading)
    if seeded:
        output.write(
            model.recommend_for(item, tag, friend, user[0] if user else None, k, **options)
        )
    else:
        users = user or model.users
        output.write(model.recommend_in_batches(users, k, on_unknown=on_unknown.value, **options))


def similar(
    *,
    item: Annotated[
        list[str] | None, option("--item", "ID", "Items like this one. Repeatable.")
    ] = None,
    user: Annotated[str | None, option("--user", "ID", "People for this user to follow.")] = None,
    who_should_see: Annotated[
        str | None, option("--who-should-see", "ID", "The users to show this item to.")
    ] = None,
    k: Length = 10,
    filters: Filters,
    output: Output,
    choice: ModelChoice,
    source: Source,
) -> None:
    """List similar items, people to follow, or who should see an item."""
    if sum(asked is not None for asked in (item, user, who_should_see)) != 1:
        raise UsageError("Give one of --item, --user and --who-should-see.")
    if not item and (flags := [flag for flag in flags_given(filters) if flag != "--offset"]):
        raise UsageError(f"{flags[0]} is for lists of items, and this is a list of people.")
    output.check(*source.inputs, *files_in(filters), choice.settings)
    model = source.recommender(choice)
    if item:
        output.write(
            model.similar_items(item, k, **list_options(filters, model.data, source.reading))
        )
    elif user is not None:
        output.write(model.similar_users(user, k, offset=filters.offset))
    elif who_should_see is not None:
        output.write(model.recommend_users(who_should_see, k, offset=filters.offset))


def suggest_tags(
    *,
    user: Annotated[str | None, option("--user", "ID", "Who is tagging.")] = None,
    item: Annotated[str | None, option("--item", "ID", "What they are tagging.")] = None,
    k: Length = 10,
    offset: Offset = 0,
    output: Output,
    choice: ModelChoice,
    source: Source,
) -> None:
    """List the tags that a user might give an item."""
    if user is None and item is None:
        raise UsageError("Give --user, --item or both.")
    output.check(*source.inputs, choice.settings)
    output.write(source.recommender(choice).suggest_tags(user, item, k, offset=offset))


def explain(
    *,
    user: Annotated[str, option("--user", "ID", "Whose score.")],
    item: Annotated[str, option("--item", "ID", "For which item.")],
    recent: Annotated[list[Path] | None, option("--recent", "FILE", "As for recommend.")] = None,
    output: Output,
    choice: ModelChoice,
    source: Source,
) -> None:
    """Show each route's share of an item's score, and what carried it."""
    output.check(*source.inputs, *recent or (), choice.settings)
    model = source.recommender(choice)
    routes = model.explain(user, item, recent=read_events(recent, model.data, source.reading))
    titles = model.data.details(model.data.item_ids.find([item])).get("title")
    name = item if titles is None else titles[0] or item
    shares = routes.drop("why").rename(lambda column: column.removeprefix("because_"))
    output.write(routes, readable=[f"{name}, for {user}: {routes['why'][0]}", "", shares])
