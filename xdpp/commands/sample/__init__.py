"""`xdpp sample`: a fair sample of what arrives, and the rates that it shows."""

from collections.abc import Iterator, Sequence

from xdpp.commands.sample.session import Session
from xdpp.commands.sample.summary import Summary, Tally
from xdpp.runtime.datapaths.results import Sample

__all__ = ["Sample", "Session", "Summary", "Tally", "collect"]


def collect(names: Sequence[str], duration: int) -> Iterator[Sample]:
    """The samples of these interfaces as they come, for `duration` nanoseconds."""
    with Session(names) as session:
        yield from session.follow(duration)
