"""The four tables and their columns, declared once. Frames, files, HTTP and Spark all read this."""

from dataclasses import dataclass, replace
from typing import Literal

TableName = Literal["saves", "tags", "friends", "items"]
#: How a cell is read. An "amount" is a number from 0 up, and a "kind" is a name whose letter case
#: and separators do not matter.
CellType = Literal["id", "tag", "text", "kind", "amount", "number", "time", "flag", "attribute"]


@dataclass(frozen=True)
class Column:
    name: str
    type: CellType
    meaning: str = ""
    required: bool = False
    #: What files call it, in groups of names in small letters without separators. The first group
    #: that a file has a name from wins. With none, files call it by its own name.
    usual_names: tuple[str, ...] = ()
    #: What other libraries call it in a frame. A mark goes by its usual names there too.
    aliases: tuple[str, ...] = ()
    #: Whether a flag may be a count, of which any above 0 is true.
    counted: bool = False

    @property
    def field(self) -> str:
        """Its name in `columns=` and in notes."""
        return "time" if self.name == "timestamp" else self.name.removesuffix("_id")


def each(nouns: str, ending: str) -> str:
    return " ".join(noun + ending for noun in nouns.split())


THINGS = (
    "product movie film artist track song album book article post page video game "
    "question paper resource document content recipe place venue business anime show"
)
#: Where one of these is negative, the goods came back.
QUANTITIES = "quantity qty lineitemquantity"
_PEOPLE = (
    "member customer person visitor account reader listener viewer profile follower reviewer "
    "buyer shopper subscriber patron borrower learner"
)
_OTHERS = "friend followee followed following contact"
_DONE = "read rated played watched viewed ordered purchased reviewed tagged liked clicked listened"
_ACTS = "order purchase review rating event transaction invoice"
NUMBERED = "number", "no", "key", "uuid"

_USER_NAMES = (
    "userid",
    "user",
    f"uid {each(_PEOPLE, 'id')}",
    f"username login {_PEOPLE}",
    each(_PEOPLE, "name"),
    " ".join(each(f"user {_PEOPLE}", ending) for ending in NUMBERED),
)
_ITEM_NAMES = (
    "itemid",
    "item",
    f"iid {each(THINGS, 'id')}",
    "sku isbn asin doi stockcode lineitemsku variantsku productcode itemcode",
    "parentasin",
    f"itemname {THINGS} {each(THINGS, 'name')}",
)
_SESSION_NAMES = "sessionid", "session usersession", "anonymousid userpseudoid", "clientid cookieid"
_FRIEND_NAMES = each(_OTHERS, "id"), f"follows friendname {_OTHERS}"
_TAG_NAMES = "tag", "tagname tagvalue keyword hashtag", "tagid"
_WEIGHT_NAMES = (
    "weight",
    f"plays playcount listens listencount count {QUANTITIES}",
    "clicks views",
    "isrecommended votedup",  # false is weight 0
)
# One name a group, since a log may well have two of them.
_EVENTS = (
    "event eventtype eventname action actiontype behavior behaviour behaviortype interaction "
    "interactiontype feedbacktype activitytype kind orderstatus type"
)
_EVENT_NAMES = tuple(_EVENTS.split())
_RATING_NAMES = (
    "rating",
    f"stars userrating myrating yourrating {each(THINGS, 'rating')}",
    "starrating reviewrating overallrating ratingvalue reviewscore userscore myscore",
    "ratings score overall",
    "vote",
)
_TIME_NAMES = (
    "timestamp",
    "datetime",
    "date",
    "time",
    "createdat created savedat addedat added dateadded adddate timeadded ts eventtime when",
    "eventtimestamp",
    f"{each(_DONE, 'at')} {each(_DONE, 'on')} {each(_ACTS, 'date')} "
    + " ".join(f"date{done}" for done in _DONE.split()),
    "unixreviewtime unixtime unixtimestamp occurredat",
    "createddate createdon creationdate creationtimestamp createtime timecreated datecreated",
    f"{each(_DONE, 'date')} {each(_ACTS, 'timestamp')} {each(_ACTS, 'time')}",
)
_SUMMARIES = "shortdescription summary overview synopsis abstract plot excerpt bodyhtml body text"
_DESCRIPTION_NAMES = (
    "description",
    f"itemdescription {each(THINGS, 'description')}",
    *_SUMMARIES.split(),
)

_USER = Column("user_id", "id", required=True, usual_names=_USER_NAMES)
_ITEM = Column("item_id", "id", required=True, usual_names=_ITEM_NAMES)
_TIME = Column("timestamp", "time", usual_names=_TIME_NAMES, aliases=("datetime",))
# A bookmark brings its item's title along. That makes no catalogue: it leaves with the last event.
_DETAILS = (
    Column("title", "text", usual_names=("title", f"itemtitle {each(THINGS, 'title')}")),
    Column("url", "text", usual_names=("url", "href link uri")),
)


def _mark(name: str, type: CellType, others: str = "") -> Column:
    return Column(name, type, usual_names=(f"is{name}", name, *others.split()))


#: Columns that only decide which rows count. No table keeps them. Those that one table may have
#: side by side are marks of their own, since each must be heeded.
ROW_MARKS = (
    _mark("private", "flag", "issecret"),
    _mark("hidden", "flag"),
    Column("is_draft", "flag", usual_names=("isdraft",)),
    _mark("public", "flag"),
    _mark("shared", "flag"),
    _mark("visible", "flag"),
    _mark("visibility", "kind", "privacy privacylevel privacystatus privacysetting"),
    # These say something only where they hold a few known words, or a date.
    _mark("status", "kind", "poststatus access sharing state"),
    _mark("published", "text"),
    _mark("deleted", "text", "deletedat isspam"),
)
FEEDBACK = Column("feedback", "text", usual_names=("feedback", "userfeedback", "reaction"))
#: With those that only an event has.
MARKS = (
    *ROW_MARKS,
    Column("payment_status", "kind", usual_names=("financialstatus", "paymentstatus")),
    _mark("cancelled", "text", "iscanceled canceled cancelledat canceledat isrefunded isreturn"),
    _mark("clicked", "text", "isclick click label interacted"),
    _mark("liked", "text", "islike like"),
    FEEDBACK,
    Column("session_id", "id", usual_names=_SESSION_NAMES),
)
ALSO_ATTRIBUTES = "status", "published"

SCHEMA: dict[TableName, tuple[Column, ...]] = {
    "saves": (
        _USER,
        _ITEM,
        Column("weight", "amount", "1 if missing; 0 is a dismissal", usual_names=_WEIGHT_NAMES),
        _TIME,
        Column(
            "event",
            "kind",
            "Such as view, purchase or dislike",
            usual_names=_EVENT_NAMES,
            aliases=("event_type",),
        ),
        Column(
            "rating",
            "number",
            "Replaces an earlier one; a low one is a dismissal",
            usual_names=_RATING_NAMES,
        ),
        *_DETAILS,
    ),
    "tags": (
        replace(_USER, meaning="Without a user, the tag describes the item", required=False),
        _ITEM,
        Column("tag", "tag", required=True, usual_names=_TAG_NAMES),
        _TIME,
    ),
    "friends": (
        _USER,
        Column("friend_id", "id", required=True, usual_names=_FRIEND_NAMES),
        Column("weight", "amount", "Its strength, such as messages sent; 1 if missing"),
    ),
    "items": (
        _ITEM,
        *_DETAILS,
        Column(
            "description",
            "text",
            "With the title, its words describe the item",
            usual_names=_DESCRIPTION_NAMES,
        ),
        _TIME,
        Column(
            "available",
            "flag",
            usual_names=("available", "isavailable instock", "availability stock stockquantity"),
            counted=True,
        ),
    ),
}
ID_COLUMNS = {column.name for table in SCHEMA.values() for column in table if column.type == "id"}


def marks_of(table: TableName) -> tuple[Column, ...]:
    return MARKS if table == "saves" else ROW_MARKS
