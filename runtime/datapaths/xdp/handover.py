"""Passes state from the running programs to their successor.

A map whose layout is unchanged is shared, so nothing can be lost. Otherwise its contents are
copied just before the swap. A meter then forgives what was sent in between, and a set's late
entries follow after the swap.
"""

from collections.abc import Collection
from dataclasses import replace

from xdpp.artifact.build import Build
from xdpp.artifact.manifest import Manifest
from xdpp.artifact.xdp import MapLayout
from xdpp.runtime.datapaths.inheritance import Inheritance
from xdpp.runtime.datapaths.sets import Owned, fitted
from xdpp.runtime.datapaths.xdp.counters import carry_counters
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.samples import carry_leases
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.datapaths.xdp.sets.keys import MAP_KINDS
from xdpp.runtime.linux.bpf.handles import Map
from xdpp.runtime.state.expiries import Expiries, latest, newer

_REPORTS = ("events", "cookies", "handshakes")  # maps that change no verdict


class Handover:
    def __init__(
        self,
        olds: list[Instance],
        build: Build,
        *,
        may_share: bool,
        inherited: Inheritance | None = None,
        is_trial: bool = False,
    ) -> None:
        """`may_share` is false if an old program will go on running on some other interface.

        `inherited` comes from iptables mode, or from the state directory. A policy on trial gets
        copies, so that a ban of its making, which could be the operator's own, ends with it.
        """
        self._inherited = inherited or Inheritance()
        self._olds = olds
        self._counted = olds if may_share else []  # or two programs would claim the same packets
        self._copied: dict[str, Expiries] = {}  # the old programs' own entries, by set
        self.seed: int | None = olds[0].record.seed if olds else None
        is_alone = may_share and len(olds) == 1
        self.shared = _shareable(olds[0], build.manifest, self._inherited.sets) if is_alone else {}
        if is_trial:
            self.shared = {name: each for name, each in self.shared.items() if name in _REPORTS}

    def share_connections(self, olds: list[Instance]) -> None:
        """They are facts about the traffic, and no work of a policy's, so `olds` may be on trial.
        The table is of use only with the seed that hashed it."""
        for old in olds:
            if "connections" in old.maps and self.seed in (None, old.record.seed):
                self.seed = old.record.seed
                self.shared.setdefault("connections", old.maps["connections"])

    def before_swap(self, new: Instance) -> None:
        if "meters" in new.maps and "meters" not in self.shared:
            self._copy_meters(new)
        for layout in new.manifest.program.dynamic_sets:
            if f"index_of_{layout.map}" not in self.shared:
                self._copy_set(LiveSet(new, layout.name), new.record.seed)
        carry_counters(self._counted, new, self._inherited.counts)
        carry_leases(self._olds, new)

    def after_swap(self, new: Instance, final: Inheritance) -> None:
        """`final` is the last reading of whatever filtered in iptables mode."""
        carry_counters(self._counted, new, final.counts)
        for name, seen in self._copied.items():
            added, _ = self._entries_of(name)
            late = {each: expiry for each, expiry in added.items() if expiry > seen.get(each, 0)}
            elsewhere = newer(final.entries_of(name)[0], self._inherited.entries_of(name)[0])
            LiveSet(new, name).maps.take_in(latest(late, elsewhere))

    def _copy_meters(self, new: Instance) -> None:
        target = new.maps["meters"].memory
        places = _regions(new.manifest)
        for old in reversed(self._olds):
            if old.record.seed == self.seed:
                for region, start in _regions(old.manifest).items():
                    if region in places:
                        size, source = region[2], memoryview(old.maps["meters"].memory)
                        place = places[region]
                        target[place : place + size] = source[start : start + size]

    def _copy_set(self, target: LiveSet, seed: int) -> None:
        own, others = self._entries_of(target.name), self._inherited.entries_of(target.name)
        self._copied[target.name] = own[0]
        entries = latest(own[0], others[0]), latest(own[1], others[1])
        added, listed = fitted(target.name, target.size, entries)
        target.maps.start(seed, added)
        target.maps.write_listed({}, listed)
        target.settle()

    def _entries_of(self, name: str) -> Owned:
        owned = [LiveSet(old, name).live() for old in self._olds if name in _sets(old.manifest)]
        return latest(*(each[0] for each in owned)), latest(*(each[1] for each in owned))


def backend_ids(olds: list[Instance]) -> dict[str, int]:
    records = filter(None, (old.record.forwarding for old in reversed(olds)))
    return {address: own for each in records for address, own in (each.ids or {}).items()}


def _shareable(old: Instance, manifest: Manifest, joined: Collection[str]) -> dict[str, Map]:
    """The `joined` sets take in entries from elsewhere too."""
    names = {name: name for name in _REPORTS}
    if _regions(old.manifest) == _regions(manifest):
        names["meters"] = "meters"
    is_alike = old.manifest.program.layout == manifest.program.layout
    for name, layout in _sets(manifest).items():
        earlier = _sets(old.manifest).get(name) if is_alike and name not in joined else None
        if (
            earlier
            and replace(earlier, map=layout.map, group=layout.group, number=layout.number) == layout
        ):
            names |= {f"{k}_of_{layout.map}": f"{k}_of_{earlier.map}" for k in MAP_KINDS}
    return {new: old.maps[earlier] for new, earlier in names.items() if earlier in old.maps}


def _sets(manifest: Manifest) -> dict[str, MapLayout]:
    return {layout.name: layout for layout in manifest.program.dynamic_sets}


def _regions(manifest: Manifest) -> dict[tuple[str, str, int], int]:
    """Where each region of the `meters` map starts, by its rule, its role and its size in bytes."""
    fingerprints = {rule.name: rule.fingerprint for rule in manifest.rules}
    return {
        (fingerprints[each.rule], each.role, 8 * each.words): 8 * each.first_word
        for each in manifest.program.meter_regions
    }
