"""Which rows count at all: not private ones, nor those of guests who cannot be told apart."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from folkwalk.data.feedback import says_no, with_feedback
from folkwalk.data.notes import Note
from folkwalk.data.raw import NO, NO_VALUE, option
from folkwalk.data.schema import MARKS
from folkwalk.errors import FolkwalkError

# Any other word, such as "friends" or "unlisted", limits who may see the entry.
_VISIBLE = ["public", "everyone", "all", "anyone", "visible", "open", "published", "true", "yes"]
_PRIVATE, _CANCELLED = "private entries", "cancelled rows"
# Not "returned", which is what becomes of a library's loans. WooCommerce puts "wc" in front.
_UNDONE = "^(wc )?(cancell?ed|refunded|voided|failed)$"
#: A row that has one of these shows interest, or the lack of it, whatever the mark says.
_OVERRULED_BY = {
    "clicked": ["rating"],
    "liked": ["rating", "weight", "event", "clicked", "tag", "tags"],
}


def _says_no(name: str, *more: str) -> pl.Expr:
    return pl.col(name).str.to_lowercase().is_in([*NO, *more])


def _has_happened(name: str) -> pl.Expr:
    """True, or any date but a zero one."""
    is_blank = _says_no(name, "none", "nan") | pl.col(name).is_in(NO_VALUE)
    return ~is_blank & ~pl.col(name).str.contains("^(000|1970-01-01)")


_MARKED = {
    _PRIVATE: {
        **{name: pl.col(name) for name in ("private", "hidden", "is_draft")},
        **{name: ~pl.col(name) for name in ("public", "shared", "visible")},
        "visibility": ~pl.col("visibility").is_in(_VISIBLE),
        "status": pl.col("status").is_in(["private", "hidden", "unlisted", "draft", "unpublished"]),
        "published": _says_no("published", "-1"),
    },
    "deleted rows": {
        "status": pl.col("status").is_in(["deleted", "trash", "spam"]),
        "deleted": _has_happened("deleted"),
    },
    _CANCELLED: {
        **{name: pl.col(name).str.contains(_UNDONE) for name in ("status", "payment_status")},
        "cancelled": _has_happened("cancelled"),
    },
    "rows labelled as not clicked or not liked": {name: pl.col(name) for name in _OVERRULED_BY},
}


class Screened(NamedTuple):
    rows: pl.DataFrame
    private: pl.DataFrame  #: the rows that were left out as private, which a removal still needs
    facts: list[str]


def screened(rows: pl.DataFrame, *, include_private: bool, needs_user: pl.Expr) -> Screened:
    """Apply the `MARKS` among normalised columns, and drop them."""
    if "session_id" in rows and "user_id" in rows:
        rows = rows.with_columns(user_id=_user_or_session(rows))
    for mark, others in _OVERRULED_BY.items():
        if mark in rows:
            said = pl.any_horizontal(False, *(pl.col(n).is_not_null() for n in others if n in rows))
            rows = rows.with_columns(
                pl.when(~said & pl.col(mark).is_not_null()).then(says_no(rows[mark])).alias(mark)
            )
    facts, private = [], rows.clear()
    for what, tests in _MARKED.items():
        wanted = {_PRIVATE: not include_private, _CANCELLED: "user_id" in rows}.get(what, True)
        if wanted and (found := [test for name, test in tests.items() if name in rows]):
            marked = rows.select(pl.any_horizontal(found).fill_null(False)).to_series()
            private, rows = pl.concat([private, rows.filter(marked)]), rows.remove(marked)
            facts += left_out(what, int(marked.sum()))
    if "user_id" in rows and rows["user_id"].has_nulls():
        guest, count = pl.col("user_id").is_null() & needs_user, len(rows)
        rows, private = rows.remove(guest), private.remove(guest)
        facts += left_out("rows with no user", count - len(rows))
    if "feedback" in rows:
        rows, more = with_feedback(rows)
        facts += more
    names = [mark.name for mark in MARKS if mark.name in rows]
    if names:
        rows, private = rows.drop(names), private.drop(names)
    return Screened(rows, private, facts)


def screened_frames(
    frames: Mapping[str, pl.DataFrame], *, include_private: bool
) -> tuple[dict[str, pl.DataFrame], dict[str, pl.DataFrame], list[Note]]:
    """The rows of each table that count, the private ones, and notes on what was left out."""
    kept, hidden, notes = {}, {}, []
    for table, frame in frames.items():
        is_log = pl.lit(table == "saves")
        rows, private, facts = screened(frame, include_private=include_private, needs_user=is_log)
        if table != "items":  # whose rows still count, as withdrawals
            refuse_most(
                table, len(frame), len(rows), facts, "Check the columns, or drop those rows"
            )
        if table == "tags" and not include_private:
            rows, dotted, more = without_private_tags(rows)
            private, facts = pl.concat([private, dotted]), facts + more
        elif table == "saves":
            rows, more = with_agreed_titles(rows)
            facts += more
        elif table == "items" and len(private):
            rows = pl.concat([rows, withdrawn(private)], how="diagonal")
        kept[table], hidden[table] = rows, private
        notes.append(Note(table, facts, set_aside=True))
    return kept, hidden, notes


def withdrawn(private_items: pl.DataFrame) -> pl.DataFrame:
    """Someone may have saved a private item. It is not passed on, and nor is its title."""
    return private_items.select("item_id", available=False)


def without_private_tags(tags: pl.DataFrame) -> Screened:
    """A dot in front keeps a person's tag to themselves. Their row then just saves the item."""
    if "user_id" not in tags or not tags["tag"].str.starts_with(".").any():
        return Screened(tags, tags.clear(), [])
    dotted = pl.col("tag").str.contains(r"^\.+[^.]") & pl.col("user_id").is_not_null()
    private = tags.filter(dotted)
    public = tags.with_columns(tag=pl.when(~dotted).then("tag"))
    return Screened(
        public, private, left_out("private tags, which start with a dot,", len(private))
    )


def with_agreed_titles(saves: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A title beside an event is the item's only if most of the item's rows give it."""
    if "title" not in saves:
        return saves, []
    votes = saves.drop_nulls("title").group_by("item_id", "title").len()
    if votes["item_id"].n_unique() == len(votes):
        return saves, []
    spelling = pl.col("title").str.to_lowercase().str.replace_all(r"\W+", "").alias("letters")
    votes = votes.group_by("item_id", spelling).agg(pl.col("len").sum(), pl.col("title").min())
    total = pl.col("len").sum().over("item_id")
    votes = votes.with_columns(wins=2 * pl.col("len") > total, repeated=total > 1)
    settled = votes.filter("repeated").group_by("item_id").agg(pl.col("wins").any())["wins"]
    unsettled = int((~settled).sum())
    # The headlines of reviews. An item with a single review has one too, which must go as well.
    if "rating" in saves and 2 * unsettled > len(settled):
        return saves.drop("title"), ["ignored the titles, which differ between an item's rows"]
    agreed = votes.filter("wins").select("item_id", "title")
    saves = saves.drop("title").join(agreed, on="item_id", how="left", maintain_order="left")
    return saves, left_out("titles that differ between an item's rows", unsettled)


def left_out(what: str, count: int) -> list[str]:
    return [f"{what} left out: {count:,}"] if count else []


def refuse_most(label: str, total: int, kept: int, facts: list[str], cure: str) -> None:
    """A rule that takes most of the rows has more likely met a column that means something else."""
    if 2 * kept < total:
        causes = "; ".join(fact for fact in facts if " left out: " in fact)
        keep = f"Pass {option('include_private')} to keep those. " if _PRIVATE in causes else ""
        raise FolkwalkError(
            f"{label}: only {kept:,} of {total:,} rows would count ({causes}). {keep}{cure}."
        )


def user_columns(*frames: pl.DataFrame) -> list[pl.Series]:
    """One id from each column of users, which shows their type."""
    names = "user_id", "friend_id"
    columns = [ids for frame in frames for ids in frame if ids.name in names and ids.count()]
    return [ids[[int(ids.is_not_null().arg_max() or 0)]] for ids in columns]


def _user_or_session(rows: pl.DataFrame) -> pl.Series:
    users, sessions = rows["user_id"], rows["session_id"].cast(pl.String)
    if not users.has_nulls():
        return users
    # Session 7 is not user 7, now or in a later update.
    users, session = users.cast(pl.String), pl.first()
    clashes = session.str.contains(r"^\d+$") | session.is_in(users.unique().implode())
    named = sessions.to_frame().select(
        pl.when(clashes).then("session:" + session).otherwise(session)
    )
    return users.fill_null(named.to_series())
