"""Samples what arrives in a thread of its own, since a lease is shorter than an interval may be."""

import threading

from xdpp.commands.sample.session import POLL_SECONDS, Session
from xdpp.commands.sample.summary import Summary, Tally
from xdpp.common.errors import XdppError

_MOST_ROWS = 10
_RETRY_SECONDS = 1.0


class Traffic:
    def __init__(self, interface: str) -> None:
        """It has begun on return, if it can."""
        self._interface, self._tally = interface, Tally()
        self._seconds = self._taken_at = 0.0  # on the session's clock
        self._problem: str | None = None
        self._lock = threading.Lock()
        self._has_tried, self._is_over = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        self._has_tried.wait()

    def take(self) -> Summary | str:
        """What has arrived since the last call, or why that is unknown."""
        with self._lock:
            tally, seconds = self._tally, self._seconds - self._taken_at
            self._tally, self._taken_at = Tally(), self._seconds
            return self._problem or tally.summary({self._interface: seconds}, _MOST_ROWS)

    def close(self) -> None:
        self._is_over.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._is_over.is_set():
            try:
                with Session([self._interface]) as session:
                    self._follow(session)
            except XdppError as failure:
                self._problem = f"{failure.message}; {failure.hint}"
            finally:
                self._has_tried.set()
            self._is_over.wait(_RETRY_SECONDS)

    def _follow(self, session: Session) -> None:
        with self._lock:
            self._tally, self._problem = Tally(), None
            self._seconds = self._taken_at = 0.0
        self._has_tried.set()
        while not self._is_over.wait(POLL_SECONDS):
            found = session.read()
            with self._lock:
                for each in found:
                    self._tally.add(each)
                self._seconds = session.seconds[self._interface]
