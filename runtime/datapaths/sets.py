"""Reads and edits a live dynamic set, in any mode."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Protocol, TypeVar

from xdpp.artifact.iptables import IpsetLayout
from xdpp.artifact.xdp import MapLayout
from xdpp.common.errors import XdppError
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.results import SetEntry
from xdpp.runtime.state.expiries import FOREVER, Expiries, latest

Durations = Mapping[Prefix, int | None]
Owned = tuple[Expiries, Expiries]  # the packet path's entries, and the operator's

_Layout = TypeVar("_Layout", MapLayout, IpsetLayout)


class NoSuchSet(XdppError):
    pass


class Store(Protocol):
    """Where the kernel keeps the entries."""

    def read(self) -> Owned: ...

    def write_listed(self, before: Expiries, after: Expiries) -> None: ...

    def remove_added(self, prefixes: Iterable[Prefix]) -> None: ...

    def trim(self, now: int) -> None:
        """Evicts the packet path's entries that expire soonest, until all fit the set's size."""


class DynamicSet:
    """Durations are in nanoseconds, and None is for good. Hold the mode's lock to edit one."""

    def __init__(self, name: str, size: int, store: Store, clock: Callable[[], int]) -> None:
        self.name, self.size, self._store, self._clock = name, size, store, clock
        self.written: Expiries | None = None  # the operator's entries, after an edit

    def entries(self) -> list[SetEntry]:
        now = self._clock()
        added, listed = self.live()
        return [
            SetEntry(prefix, None if expiry == FOREVER else expiry - now, prefix in listed)
            for prefix, expiry in sorted(latest(added, listed).items())
        ]

    def live(self) -> Owned:
        added, listed = self._store.read()
        return self._unexpired(added), self._unexpired(listed)

    def losses(self) -> tuple[int, int] | tuple[None, None]:
        """How many live entries were evicted, and how many additions refused, if that is known."""
        return None, None

    def add(self, prefixes: Collection[Prefix], duration: int | None) -> None:
        self.add_for(dict.fromkeys(prefixes, duration))

    def add_for(self, durations: Durations) -> None:
        """In a full set, they take the places of the packet path's entries."""
        entries = self._expiries(durations)
        added, before = self._store.read()
        added, kept = self._unexpired(added), self._unexpired(before)
        taken_over = {prefix: added[prefix] for prefix in entries.keys() & added.keys()}
        after = latest(kept, entries, taken_over)
        self._check_room(len(after))
        self._write_listed(before, after)
        self._store.remove_added(taken_over)
        self._store.trim(self._clock())

    def delete(self, prefixes: Collection[Prefix]) -> tuple[int, set[Prefix]]:
        """Returns how many of them were there, and what remains."""
        added, before = self._store.read()
        unwanted = set(prefixes)
        kept = {each: t for each, t in self._unexpired(before).items() if each not in unwanted}
        self._write_listed(before, kept)
        self._store.remove_added(unwanted & added.keys())
        self._store.trim(self._clock())
        held = self._unexpired(added).keys() | self._unexpired(before).keys()
        return len(held & unwanted), held - unwanted

    def replace(self, durations: Durations) -> None:
        after = self._expiries(durations)
        self._check_room(len(after))
        added, before = self._store.read()
        # Both generations must fit at once, so whatever has expired goes first.
        live, kept = self._unexpired(added), self._unexpired(before)
        self._store.remove_added(added.keys() - live.keys())
        self._store.write_listed(before, kept)
        self._write_listed(kept, after)
        self._store.remove_added(live)
        self._store.trim(self._clock())

    def _write_listed(self, before: Expiries, after: Expiries) -> None:
        self._store.write_listed(before, after)
        self.written = after

    def _expiries(self, durations: Durations) -> Expiries:
        now = self._clock()
        return {each: FOREVER if t is None else now + t for each, t in durations.items()}

    def _unexpired(self, entries: Expiries) -> Expiries:
        now = self._clock()
        return {prefix: expiry for prefix, expiry in entries.items() if now < expiry}

    def _check_room(self, needed: int) -> None:
        if needed > self.size:
            raise XdppError(
                f"the set `{self.name}` is full: it holds {self.size:,} entries, "
                f"and your own would be {needed:,}; nothing was changed",
                f"delete some, or apply the policy with `dynamic set {self.name} size {needed}`",
            )


def fitted(name: str, size: int, entries: Owned) -> Owned:
    """What a set of this size keeps: all of the operator's, then those that last longest."""
    added, listed = entries
    if len(listed) > size:
        raise XdppError(
            f"the set `{name}` has {len(listed):,} entries from `xdpp set`, "
            f"and its new size is {size:,}",
            "raise `size`, or delete entries first",
        )
    kept = sorted(added, key=added.__getitem__, reverse=True)[: size - len(listed)]
    return {each: added[each] for each in kept}, listed


def surplus(size: int, entries: Owned, now: int) -> list[Prefix]:
    """The packet path's entries that a set of this size has no room for."""
    added, listed = entries
    room = max(size - sum(now < expiry for expiry in listed.values()), 0)
    return sorted(added, key=added.__getitem__, reverse=True)[room:]


def layout_of(name: str, layouts: Iterable[_Layout]) -> _Layout:
    by_name = {each.name: each for each in layouts}
    if name not in by_name:
        hint = f"it has: {', '.join(by_name)}" if by_name else f"declare `dynamic set {name}`"
        raise NoSuchSet(f"the running policy has no dynamic set `{name}`", hint)
    return by_name[name]
