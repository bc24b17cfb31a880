"""Reads and edits a live dynamic set."""

from collections.abc import Callable, Collection

from xdpp.compiler.model.prefix import Prefix
from xdpp.errors import XdppError
from xdpp.runtime.results import SetEntry
from xdpp.runtime.xdp.instance import Instance, coarse_time
from xdpp.runtime.xdp.set_maps import FOREVER, Expiries, SetMaps


class LiveSet:
    """Durations are in nanoseconds, and None is for good. Hold the pins' lock to edit one."""

    def __init__(self, instance: Instance, name: str, clock: Callable[[], int] = coarse_time):
        layouts = {each["name"]: each for each in instance.manifest["xdp"]["dynamic_sets"]}
        if name not in layouts:
            hint = f"it has: {', '.join(layouts)}" if layouts else f"declare `dynamic set {name}`"
            raise XdppError(f"the running policy has no dynamic set `{name}`", hint)
        self.name, self.layout, self._clock = name, layouts[name], clock
        self.size: int = self.layout["size"]
        self.maps = SetMaps(instance, self.layout)

    def entries(self) -> list[SetEntry]:
        now = self._clock()
        added, listed = self.live()
        return [
            SetEntry(prefix, None if expiry == FOREVER else expiry - now, prefix in listed)
            for prefix, expiry in sorted(latest(added, listed).items())
        ]

    def live(self) -> tuple[Expiries, Expiries]:
        """The packet path's entries, and the operator's."""
        added, listed = self.maps.read()
        return self._unexpired(added), self._unexpired(listed)

    def add(self, prefixes: Collection[Prefix], duration: int | None) -> None:
        self.add_until(dict.fromkeys(prefixes, self._expiry(duration)))

    def add_until(self, entries: Expiries) -> None:
        added, before = self.maps.read()
        added, kept = self._unexpired(added), self._unexpired(before)
        taken_over = {prefix: added[prefix] for prefix in entries.keys() & added.keys()}
        after = latest(kept, entries, taken_over)
        if entries.keys() - kept.keys() - added.keys():
            self._check_room(len(after.keys() | added.keys()))
        self.maps.write_listed(before, after)
        self.maps.remove_added(taken_over)

    def delete(self, prefixes: Collection[Prefix]) -> tuple[int, set[Prefix]]:
        """Returns how many of them were there, and what remains."""
        added, before = self.maps.read()
        unwanted = set(prefixes)
        kept = {each: t for each, t in self._unexpired(before).items() if each not in unwanted}
        self.maps.write_listed(before, kept)
        self.maps.remove_added(unwanted & added.keys())
        held = self._unexpired(added).keys() | self._unexpired(before).keys()
        return len(held & unwanted), held - unwanted

    def replace(self, prefixes: Collection[Prefix], duration: int | None) -> None:
        after = dict.fromkeys(prefixes, self._expiry(duration))
        self._check_room(len(after))
        added, before = self.maps.read()
        # Both generations must fit at once, so whatever has expired goes first.
        live, kept = self._unexpired(added), self._unexpired(before)
        self.maps.remove_added(added.keys() - live.keys())
        self.maps.write_listed(before, kept)
        self.maps.write_listed(kept, after)
        self.maps.remove_added(live)

    def _expiry(self, duration: int | None) -> int:
        return FOREVER if duration is None else self._clock() + duration

    def _unexpired(self, entries: Expiries) -> Expiries:
        now = self._clock()
        return {prefix: expiry for prefix, expiry in entries.items() if now < expiry}

    def _check_room(self, needed: int) -> None:
        if needed > self.size:
            raise XdppError(
                f"the set `{self.name}` is full: it holds {self.size:,} entries, "
                f"and this needs {needed:,}; nothing was changed",
                f"delete some, or apply the policy with `dynamic set {self.name} size {needed}`",
            )


def latest(*sources: Expiries) -> Expiries:
    """An entry that is added again keeps the later expiry."""
    merged: Expiries = {}
    for source in sources:
        later = {prefix: merged[prefix] for prefix in source.keys() & merged.keys()}
        merged |= source
        merged |= {prefix: expiry for prefix, expiry in later.items() if expiry > source[prefix]}
    return merged
