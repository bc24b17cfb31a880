"""The ipsets that together hold one dynamic set, as the iptables back end lays them out."""

import re
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from xdpp.artifact.iptables import IptablesSection
from xdpp.artifact.netfilter_names import LONGEST_TIMEOUT
from xdpp.common.errors import XdppError
from xdpp.model.prefix import FAMILIES, Prefix, parse_address
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.inheritance import Inheritance
from xdpp.runtime.datapaths.sets import DynamicSet, Owned, among, fitted, layout_of, surplus
from xdpp.runtime.linux.xtables import SetIsFull, change_sets, ipset
from xdpp.runtime.state.expiries import FOREVER, Expiries, latest, newer

_CAPACITY = re.compile(r" maxelem (\d+)")


class _InIpsets(DynamicSet):
    longest, is_slow = LONGEST_TIMEOUT * SECOND, True


class SetParts:
    def __init__(self, section: IptablesSection, name: str, state: str) -> None:
        self._layout = layout_of(name, section.dynamic_sets)
        self._built, self._state = section.tag, state
        self._families = [*map(self._layout.of, FAMILIES)]
        self._written = {  # by rules; each with its prefix length
            self._renamed(name): each.length
            for parts in self._families
            for name, each in parts.added.items()
        }

    def as_set(self) -> DynamicSet:
        return _InIpsets(self._layout.name, self._layout.size, self, time.monotonic_ns)

    def read(self) -> Owned:
        return self._read_among(None)

    def find(self, prefixes: Iterable[Prefix]) -> Owned:
        """ipset can give an entry's time only by listing them all, but few need be parsed."""
        wanted = set(prefixes)
        return among(self._read_among({_address(each) for each in wanted}), wanted)

    def count_listed(self, now: int) -> int:
        return len(self._lines_of("listed")) + len(self._read_all("whole", 0))

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """It adds before it removes, so nothing falls between."""
        commands = self._changes(before, after)
        try:
            change_sets(commands)
        except XdppError:
            change_sets(self._changes(after, before))
            raise

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        places = (place for prefix in prefixes for place in self._added_at(prefix))
        change_sets(f"del {name} {item}" for name, item in places)

    def trim(self, now: int) -> None:
        """Also leaves the rules only the room that is left, since ipsets cannot share a limit."""
        size, whole = self._layout.size, self._read_all("whole", 0).values()
        listed, inherited = self._lines_of("listed"), len(self._lines_of("inherited"))
        own = len(listed) + len(whole)
        bans = inherited + sum(len(_lines(name)) for name in self._written)
        if bans and own + bans > size:
            self.remove_added(surplus(size, self.read(), now))
            inherited = len(self._lines_of("inherited"))
        if not self._written:
            return
        lasting = sum(line.split()[4] == "0" for line in listed) + list(whole).count(FOREVER)
        room, timed = size - lasting, own - lasting + inherited
        room -= min(timed, room // 2)  # no process gives that room back when they expire
        for name, length in self._written.items():
            (kind,) = re.findall(r"^Header:(.*)", ipset("list", "-terse", name), re.M)
            if not room - room // 8 <= int(_CAPACITY.findall(kind)[0]) <= room:
                # A little more than is needed, so that a growing list seldom causes a copy.
                self._resize(name, kind, length, room - min((size - room) // 4, room // 16))

    def absorb(self, entries: Owned) -> None:
        """Takes in whatever it lacks of another set's entries, and keeps their owners."""
        held, now = self.read(), time.monotonic_ns()
        added, listed = fitted(self._layout.name, self._layout.size, entries)
        change_sets(
            f"add {item} {_capped_timeout(expiry, now)}"
            for prefix, expiry in newer(listed, held[1]).items()
            for item in self._listed_at(prefix)
        )
        by_part: dict[str, dict[str, int]] = defaultdict(dict)
        for prefix, expiry in newer(added, held[0]).items():
            for name, item in self._added_at(prefix)[:1]:
                by_part[name][item] = expiry
        for name, items in by_part.items():
            _fill(name, items)
        self.trim(now)

    def _resize(self, name: str, kind: str, length: int, capacity: int) -> None:
        def by_address(entries: Expiries) -> dict[str, int]:
            return {_address(prefix): expiry for prefix, expiry in entries.items()}

        spare, copied = f"xdpp:{self._state}:spare.{secrets.token_hex(5)}", _read(name, length)
        resized = _CAPACITY.sub(f" maxelem {capacity}", kind).replace(" forceadd", "")
        ipset("create", spare, "hash:ip", *resized.split(), "forceadd")  # not always listed
        _fill(spare, by_address(copied), capacity)
        ipset("swap", name, spare)
        _fill(name, by_address(newer(_read(spare, length), copied)))
        ipset("destroy", spare)

    def _renamed(self, name: str) -> str:
        return name.replace(f":{self._built}:", f":{self._state}:")

    def _names(self, role: str) -> list[str]:
        return [self._renamed(name) for parts in self._families if (name := getattr(parts, role))]

    def _lines_of(self, role: str) -> list[str]:
        return [line for name in self._names(role) for line in _lines(name)]

    def _read_among(self, addresses: set[str] | None) -> Owned:
        written = (_read(name, length, addresses) for name, length in self._written.items())
        listed = self._read_all("listed", None, addresses), self._read_all("whole", 0)
        return latest(*written, self._read_all("inherited", None, addresses)), latest(*listed)

    def _read_all(
        self, role: str, length: int | None = None, addresses: set[str] | None = None
    ) -> Expiries:
        return latest(*(_read(name, length, addresses) for name in self._names(role)))

    def _changes(self, before: Expiries, after: Expiries) -> list[str]:
        now = time.monotonic_ns()
        additions = (
            f"add {item} {_timeout(expiry, now)}"
            for prefix, expiry in after.items()
            if before.get(prefix) != expiry
            for item in self._listed_at(prefix)
        )
        removed = before.keys() - after.keys()
        return [*additions, *(f"del {item}" for each in removed for item in self._listed_at(each))]

    def _listed_at(self, prefix: Prefix) -> list[str]:
        parts = self._layout.of(prefix.family)
        if prefix.length:
            return [f"{self._renamed(parts.listed)} {prefix}"]
        halves = (Prefix(prefix.family, top << prefix.family.bits - 1, 1) for top in (0, 1))
        return [f"{self._renamed(parts.whole)} {half}" for half in halves]

    def _added_at(self, prefix: Prefix) -> list[tuple[str, str]]:
        """Each part that can hold it, with its text there. The longest-lived comes first, since a
        fresh packet resets an entry's time."""
        parts = self._layout.of(prefix.family)
        added = parts.added if prefix.address else {}  # hash:ip refuses zero
        fitting = (name for name in added if added[name].length == prefix.length)
        in_order = sorted(fitting, key=lambda name: -added[name].seconds)
        places = [(name, _address(prefix)) for name in in_order]
        if parts.inherited and prefix.length:
            places.append((parts.inherited, str(prefix)))
        return [(self._renamed(name), item) for name, item in places]


def outlasts_ipset(inherited: Inheritance) -> bool:
    """Whether `absorb` will bring some expiry nearer."""
    furthest = time.monotonic_ns() + LONGEST_TIMEOUT * SECOND
    owned = (entries for each in inherited.sets.values() for entries in each)
    return any(furthest < expiry < FOREVER for entries in owned for expiry in entries.values())


def _lines(name: str) -> list[str]:
    """One for each live entry."""
    return ipset("save", name).splitlines()[1:]


def _read(name: str, length: int | None, addresses: set[str] | None = None) -> Expiries:
    lines, now, found = _lines(name), time.monotonic_ns(), {}
    for line in lines:
        _, _, item, _, left = line.split()[:5]
        written, _, stated = item.partition("/")
        if addresses is not None and written not in addresses:
            continue
        family, address = parse_address(written)
        bits = int(stated or family.bits) if length is None else length
        expiry = now + int(left) * SECOND if int(left) else FOREVER
        found[Prefix.around(family, address, bits)] = expiry
    return found


def _fill(name: str, items: dict[str, int], most: int | None = None) -> None:
    """Those that last longest go first, since a flood may be filling the set too."""
    now, in_order = time.monotonic_ns(), sorted(items, key=items.__getitem__, reverse=True)[:most]
    with suppress(SetIsFull):
        change_sets(f"add {name} {e} {_capped_timeout(items[e], now)}" for e in in_order)


def _capped_timeout(expiry: int, now: int) -> str:
    furthest = now + LONGEST_TIMEOUT * SECOND
    return _timeout(expiry if expiry == FOREVER else min(expiry, furthest), now)


def _timeout(expiry: int, now: int) -> str:
    left = 0 if expiry == FOREVER else max(-((now - expiry) // SECOND), 1)
    if left > LONGEST_TIMEOUT:
        message = "in iptables mode, an entry expires within 24 days or never; nothing was changed"
        raise XdppError(message, "use `--for 24d` or less, or leave `--for` out")
    return f"timeout {left}"


def _address(prefix: Prefix) -> str:
    return prefix.family.format(prefix.address)
