"""How much one request may ask for, and how the server says no."""

from folkwalk.errors import FolkwalkError

BODY_BYTES = 1 << 20
BODY_SECONDS = 30
#: The URL and the headers.
HEAD_BYTES = 64 << 10
#: Characters in a title or URL. Bytes in an id or tag, so that any two fit in a query.
TEXT_LENGTH = 8_192
ATTRIBUTES = 100
#: Characters in a kind of event, or in the name of an attribute.
KIND_LENGTH = 100
K = 1_000
OFFSET = 10_000
BATCH_USERS = 1_000
BATCH_ROWS = 100_000
#: A reason costs a walk of its own, so lists that have them are shorter.
EXPLAINED_K = 100
EXPLAINED_ROWS = 2_000
#: Ids in `allow`, and in `deny`.
FILTER_IDS = 50_000
#: A visitor's items, tags and friends, each; and the tags in `tagged`.
SEEDS = 1_000
#: Rows in each table of an event.
EVENT_ROWS = 10_000
#: So low that no number of events can add up to more than a float32 holds.
WEIGHT = 1e12
#: The JSON of the events that await a rebuild.
BACKLOG_BYTES = 16 << 20
#: The JSON of the impressions that await one. At an eighth of this, the builder folds them in.
IMPRESSION_BYTES = 64 << 20
IDEMPOTENCY_KEY_LENGTH = 255
IDEMPOTENCY_SECONDS = 24 * 60 * 60


class Refusal(FolkwalkError):
    """A request that is turned down with a particular HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
