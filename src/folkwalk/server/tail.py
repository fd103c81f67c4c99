"""A snapshot, the events that the log has after it, and views that lay those over it."""

from pathlib import Path

from pydantic_core import from_json

from folkwalk.recommender.recommender import Recommender
from folkwalk.server.search import Index
from folkwalk.server.state import Logged, State
from folkwalk.server.view import LiveView


class Replica:
    """A view for one thread at a time. It takes up events only between two answers."""

    def __init__(self, model: Recommender, sequence: int, events: list[Logged]) -> None:
        self.view = LiveView(model)
        self.index = Index(self.view)
        #: The last event that the view holds.
        self.through = sequence
        self._first, self._events = sequence, events

    def behind(self) -> list[Logged]:
        return self._events[self.through - self._first :]

    def caught_up(self) -> LiveView:
        for event in self.behind():
            self.view.apply(from_json(event.body))
            self.through = event.sequence
        return self.view


class Tail:
    """One thread at a time may `read`. Any may borrow a replica."""

    def __init__(self, model: Recommender, sequence: int, folder: Path | None) -> None:
        self.model, self._first = model, sequence
        self.events: list[Logged] = []
        #: The bytes of the events that count as a backlog, and those of impressions.
        self.backlog = self.impressions = 0
        self._state = State(folder) if folder else None
        self._idle: list[Replica] = []

    @property
    def last(self) -> int:
        return self._first + len(self.events)

    def after(self, sequence: int) -> list[Logged]:
        return self.events[max(sequence - self._first, 0) :]

    def read(self) -> None:
        events = self._state.events(self.last) if self._state else []
        # The builder drops events from the log only once every worker has a snapshot with them.
        assert not events or events[0].sequence == self.last + 1
        self.events += events
        self.backlog += sum(event.backlog for event in events)
        self.impressions += sum(len(event.body) - event.backlog for event in events)

    def borrow(self) -> Replica:
        """The one that was used last, which has the least to catch up on."""
        try:
            return self._idle.pop()
        except IndexError:
            return Replica(self.model, self._first, self.events)

    def give_back(self, replica: Replica) -> None:
        self._idle.append(replica)

    def close(self) -> None:
        if self._state:
            self._state.close()
        while self._idle:  # one at a time, since freeing a long tail holds the GIL
            self._idle.pop()
