"""All that the lifecycle knows of a datapath. Each has a datapath.py and a filter.py for these."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from xdpp.artifact.build import Build
from xdpp.artifact.manifest import Manifest
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.policy import Rule
from xdpp.runtime.datapaths.forwarding_status import ForwardingStatus
from xdpp.runtime.datapaths.inheritance import Counts, Inheritance, merged
from xdpp.runtime.datapaths.meters import MeterTable
from xdpp.runtime.datapaths.results import (
    Attachment,
    CookieStatus,
    ExchangeStatus,
    HandshakeStatus,
    Sample,
)
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.linux.interfaces import Interface


class Unavailable(XdppError):
    """The datapath cannot run here, through no fault of the build. The next may."""


class Unreadable(XdppError):
    """The interface has a filter that is someone else's, or whose record is lost."""


@dataclass
class Trial:
    duration: int  # nanoseconds

    @cached_property
    def deadline(self) -> int:
        """On the monotonic clock. The time runs from the first asking, so loading takes none."""
        return time.monotonic_ns() + self.duration


@dataclass(frozen=True)
class Request:
    build: Build
    interfaces: list[Interface]
    mode: str = "auto"
    allow_approximate: bool = False
    trial: Trial | None = None
    variant: str | None = None  # of iptables, where the build was applied before
    is_restore: bool = False  # or a rollback: a flaw that it had before is only a warning
    draining: frozenset[str] = frozenset()  # backends

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.interfaces]


class Predecessors(NamedTuple):
    """What the other datapaths have on the interfaces of a request."""

    exist: bool  # whether a confirmed policy runs there
    inheritance: Inheritance  # with the operator's entries that only the disk holds
    retire: Callable[[], None]  # call it once the new filter is on
    last_reading: Callable[[], Inheritance]  # and then this


class RawEvent(NamedTuple):
    time: int  # nanoseconds since 1970
    ifindex: int
    event_id: str  # of its rule
    frame: bytes
    frame_length: int
    was_added: bool


class EventSource(Protocol):
    has_rules: bool  # that make events
    rest_seconds: float  # between two looks for a successor
    overflows: int  # that the counters do not show

    def read(self, wait_seconds: float) -> list[RawEvent]: ...


LEASE_SECONDS = 3  # a datapath samples for this long after its reader was last heard of


class SampleSource(Protocol):
    """One filter's samples of one interface."""

    rest_seconds: float  # between two looks for a successor
    whole_since: int  # nanoseconds since 1970; samples from before that may be missing

    def read(self) -> list[Sample]:
        """What is waiting. It also renews the lease."""

    def close(self) -> None:
        """Call it with no datapath open."""


class Filter(Protocol):
    """A build at work on an interface. It can still be read just after it is retired."""

    mode: str
    build: str
    manifest: Manifest
    applied_at: float

    def is_whole(self) -> bool: ...

    def interfaces(self) -> list[str]:
        """All whose packets it counts."""

    def counts(self) -> list[Counts]:
        """In the order of the manifest's rules, and since each last changed."""

    def dynamic_set(self, name: str) -> DynamicSet: ...

    def meter_tables(self, rules: Mapping[str, Rule]) -> Iterator[MeterTable]: ...

    def cookies(self) -> CookieStatus | None: ...

    def exchanges(self) -> ExchangeStatus | None: ...

    def handshakes(self) -> HandshakeStatus | None: ...

    def forwarding(self) -> ForwardingStatus | None: ...

    def drain(self, backends: Collection[str]) -> None:
        """Just these get no new connections."""

    def events(self, previous: EventSource | None) -> EventSource:
        """`previous` itself, if that still serves."""

    def samples(self, interface: Interface, previous: SampleSource | None) -> SampleSource:
        """Starts sampling; or gives `previous` itself, if that still serves."""


class Datapath(Protocol):
    """It holds its lock. `confirmed` asks for what will run once any trial is over."""

    name: str
    modes: tuple[str, ...]

    def find(self, interface: Interface, *, confirmed: bool = False) -> Filter | None:
        """Raises Unreadable."""

    def filters(self, interfaces: list[Interface], *, confirmed: bool = False) -> Sequence[Filter]:
        """Each one that can be read, once."""

    def occupies(self, interface: Interface, *, confirmed: bool = False) -> bool:
        """Whether it has a filter of xdpp's there, readable or not."""

    def orphaned_sets(self, names: list[str]) -> Inheritance:
        """What outlived a filter that another tool removed."""

    def drift(self, interface: Interface, running: Filter) -> Iterator[str]:
        """How its part of what runs no longer fits the host."""

    def is_usable(self) -> bool: ...

    def check(self, request: Request) -> list[Interface]:
        """Raises what it can know without loading. Returns those that would have a gap."""

    def rehearse(self, request: Request) -> None:
        """Has the kernel check the build, apart from all traffic."""

    def install(self, request: Request, predecessors: Predecessors) -> list[Attachment]:
        """Replaces its own filters with no gap. A failure leaves what was running."""

    def cover(self, request: Request, sets: Inheritance, undo: ExitStack) -> Filter | None:
        """Filters during another datapath's gap, if it can."""

    def give_way(self, request: Request, undo: ExitStack) -> Callable[[], None]:
        """Gets ready for another to take the request. The result retires its own filters."""

    def remove(self, names: list[str], elsewhere: list[str], undo: ExitStack) -> list[str]:
        """Returns those that had a filter. Those `elsewhere` had one in another datapath."""

    def trial_times(self, interfaces: list[Interface]) -> list[int]:
        """What is left of each part of a trial."""

    def ending_trial(
        self, interfaces: list[Interface], *, keep: bool
    ) -> AbstractContextManager[None]:
        """The side that stays is on during the block, and the other is off after it."""

    def tidy(self) -> None:
        """Removes all that is not in use."""


def inheritance_of(filters: Iterable[Filter]) -> Inheritance:
    return merged(
        Inheritance(
            dict(zip((r.fingerprint for r in each.manifest.rules), each.counts(), strict=True)),
            {name: each.dynamic_set(name).live() for name in each.manifest.set_names},
        )
        for each in filters
    )


@contextmanager
def afterwards(loss: str, warnings: list[str]) -> Iterator[None]:
    """Once the new policy is on, a failure is a warning: the change can no longer fail."""
    try:
        with kernel_errors("finish"):
            yield
    except XdppError as failure:
        warnings.append(f"{loss}: {failure.message}")
