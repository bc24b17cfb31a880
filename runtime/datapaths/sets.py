"""Reads and edits a live dynamic set, in any mode."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from xdpp.common.errors import XdppError
from xdpp.model.prefix import Prefix
from xdpp.runtime.state.expiries import FOREVER, GONE, Expiries, latest

if TYPE_CHECKING:
    from xdpp.artifact.iptables import IpsetLayout
    from xdpp.artifact.xdp import MapLayout

    _Layout = TypeVar("_Layout", MapLayout, IpsetLayout)

Durations = Mapping[Prefix, int | None]
Owned = tuple[Expiries, Expiries]  # the packet path's entries, and the operator's
Edit = tuple[Prefix, int | None]  # an addition with its duration, or with DELETE
DELETE = -1


class SetEntry(NamedTuple):
    prefix: Prefix
    remaining: int | None  # nanoseconds
    by_operator: bool


class NoSuchSet(XdppError):
    pass


class Store(Protocol):
    """Where the kernel keeps the entries."""

    def read(self) -> Owned: ...

    def find(self, prefixes: Iterable[Prefix]) -> Owned:
        """The part of `read()` among exactly these. Some may have expired."""

    def count_listed(self, now: int) -> int:
        """Of the operator's live entries."""

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """Sets those in `after`, removes those that only `before` has, and leaves all others.

        `before` has the present value of each one that either names, if it exists.
        """

    def remove_added(self, prefixes: Iterable[Prefix]) -> None: ...

    def trim(self, now: int) -> None:
        """Evicts the packet path's entries that expire soonest, until all fit the set's size."""


class DynamicSet:
    """Durations are in nanoseconds, and None is for good. Hold the mode's lock to edit one."""

    longest = FOREVER  # duration that it can count
    is_slow = False  # whether an edit takes long however small it is

    def __init__(self, name: str, size: int, store: Store, clock: Callable[[], int]) -> None:
        self.name, self.size, self._store, self._clock = name, size, store, clock
        self.written: Expiries = {}  # each of the operator's entries that an edit named, or GONE
        self.was_replaced = False  # if so, `written` is all that the operator has

    def entries(self) -> list[SetEntry]:
        now = self._clock()
        added, listed = self.live()
        return [
            SetEntry(prefix, None if expiry == FOREVER else expiry - now, prefix in listed)
            for prefix, expiry in sorted(latest(added, listed).items())
        ]

    def count(self) -> int:
        added, listed = self.live()
        return len(listed) + sum(each not in listed for each in added)

    def live(self) -> Owned:
        added, listed = self._store.read()
        return self._unexpired(added), self._unexpired(listed)

    def losses(self) -> tuple[int, int] | tuple[None, None]:
        """How many live entries were evicted, and how many additions refused, if that is known."""
        return None, None

    def settle(self) -> None:
        """Makes what was edited as quick to test as it can be. That may take a while."""

    def add(self, prefixes: Collection[Prefix], duration: int | None) -> None:
        self.add_for(dict.fromkeys(prefixes, duration))

    def add_for(self, durations: Durations) -> None:
        """All or none. In a full set, they take the places of the packet path's entries."""
        now = self._clock()
        added, before = self._store.find(durations)
        added, kept = _unexpired(added, now), _unexpired(before, now)
        self._check_room(self._store.count_listed(now) + len(durations) - len(kept))
        after = latest(kept, self._expiries(durations), added)
        self._write(before, after, added)
        self.written |= after
        self.settle()

    def delete(self, prefixes: Collection[Prefix]) -> int:
        """Returns how many of them were there."""
        added, before = self._store.find(prefixes)
        self._write(before, {}, added)
        self.written |= dict.fromkeys(prefixes, GONE)
        self.settle()
        return len(self._unexpired(added).keys() | self._unexpired(before).keys())

    def edit(self, edits: Sequence[Edit]) -> tuple[int, list[int]]:
        """As if one by one. Returns how many entries it deleted, and the places of the additions
        that it refused, for want of room or for lasting too long."""
        now = self._clock()
        added, before = self._store.find({prefix for prefix, _ in edits})
        bans, listed = _unexpired(added, now), _unexpired(before, now)
        most = self.size - self._store.count_listed(now) + len(listed)
        deleted, refused, gone = 0, [], {}
        for place, (prefix, duration) in enumerate(edits):
            if duration == DELETE:
                deleted += max(listed.pop(prefix, 0), bans.pop(prefix, 0)) > 0
                gone[prefix] = GONE
            elif (len(listed) >= most and prefix not in listed) or (duration or 0) > self.longest:
                refused.append(place)
            else:
                expiry = FOREVER if duration is None else now + duration
                listed[prefix] = max(expiry, listed.get(prefix, 0), bans.pop(prefix, 0))
        self._write(before, listed, added.keys() - bans.keys())
        self.written |= gone | listed
        return deleted, refused

    def covers(self, prefixes: Iterable[Prefix]) -> dict[Prefix, Prefix]:
        """For each that a wider entry covers, the widest."""
        wider = {
            e: [Prefix.around(e.family, e.address, n) for n in range(e.length)] for e in prefixes
        }
        if not (wanted := {each for around in wider.values() for each in around}):
            return {}
        held = self._unexpired(latest(*self._store.find(wanted)))
        return {e: each for e, around in wider.items() for each in reversed(around) if each in held}

    def replace(self, durations: Durations) -> None:
        after = self._expiries(durations)
        self._check_room(len(after))
        added, before = self._store.read()
        # Both generations must fit at once, so whatever has expired goes first.
        live, kept = self._unexpired(added), self._unexpired(before)
        self._store.remove_added(added.keys() - live.keys())
        self._store.write_listed(before, kept)
        self._write(kept, after, live)
        self.written, self.was_replaced = after, True
        self.settle()

    def _write(self, before: Expiries, after: Expiries, bans_to_end: Iterable[Prefix]) -> None:
        self._store.write_listed(before, after)
        self._store.remove_added(bans_to_end)
        self._store.trim(self._clock())

    def _expiries(self, durations: Durations) -> Expiries:
        now = self._clock()
        return {each: FOREVER if t is None else now + t for each, t in durations.items()}

    def _unexpired(self, entries: Expiries) -> Expiries:
        return _unexpired(entries, self._clock())

    def _check_room(self, needed: int) -> None:
        if needed > self.size:
            raise XdppError(
                f"the set `{self.name}` is full: it holds {self.size:,} entries, "
                f"and your own would be {needed:,}; nothing was changed",
                f"delete some, or apply the policy with `dynamic set {self.name} size {needed}`",
            )


def _unexpired(entries: Expiries, now: int) -> Expiries:
    return {prefix: expiry for prefix, expiry in entries.items() if now < expiry}


def among(entries: Owned, prefixes: Iterable[Prefix]) -> Owned:
    wanted = set(prefixes)
    added, listed = ({each: part[each] for each in wanted & part.keys()} for part in entries)
    return added, listed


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
