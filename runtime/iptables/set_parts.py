"""The ipsets that together hold one dynamic set, as compiler/iptables/sets.py lays them out."""

import time
from collections.abc import Iterable
from typing import Any

from xdpp.compiler.iptables.names import LONGEST_TIMEOUT
from xdpp.compiler.model.prefix import Prefix, parse_address
from xdpp.compiler.model.units import SECOND
from xdpp.errors import XdppError
from xdpp.runtime.inheritance import Inheritance
from xdpp.runtime.iptables.tools import change_sets, ipset
from xdpp.runtime.sets import FOREVER, DynamicSet, Expiries, Owned, fitted, latest, newer


class SetParts:
    def __init__(self, layout: dict[str, Any], built: str, state: str) -> None:
        self._layout, self._built, self._state = layout, built, state

    def as_set(self) -> DynamicSet:
        return DynamicSet(self._layout["name"], self._layout["size"], self, time.monotonic_ns)

    def read(self) -> Owned:
        added, listed = [], []
        for parts in (self._layout["ipv4"], self._layout["ipv6"]):
            added += [self._read(name, each["length"]) for name, each in parts["added"].items()]
            listed += [self._read(parts["listed"]), self._read(parts["whole"], 0)]
        return latest(*added), latest(*listed)

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """It adds before it removes, so nothing falls between."""
        commands = self._changes(before, after)
        try:
            change_sets(commands)
        except XdppError:
            change_sets(self._changes(after, before))
            raise

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        places = ((name, prefix) for prefix in prefixes for name in self._added_at(prefix))
        change_sets(_joined(f"del {name} {_address(prefix)}" for name, prefix in places))

    def absorb(self, entries: Owned) -> None:
        """Takes in whatever it lacks of another set's entries, and keeps their owners."""
        held, now = self.read(), time.monotonic_ns()
        added, listed = fitted(self._layout["name"], self._layout["size"], entries)
        furthest, commands = now + LONGEST_TIMEOUT * SECOND, list[str]()
        for prefix, expiry in newer(added, latest(*held)).items():
            places = self._added_at(prefix)[:1] if prefix.address else []
            items = [f"{name} {_address(prefix)}" for name in places] or self._listed_at(prefix)
            commands += (f"add {item} {_timeout(min(expiry, furthest), now)}" for item in items)
        for prefix, expiry in newer(listed, held[1]).items():
            timeout = _timeout(expiry if expiry == FOREVER else min(expiry, furthest), now)
            commands += (f"add {item} {timeout}" for item in self._listed_at(prefix))
        change_sets(_joined(commands))

    def _renamed(self, name: str) -> str:
        return name.replace(f":{self._built}:", f":{self._state}:")

    def _read(self, name: str, length: int | None = None) -> Expiries:
        lines, now, found = ipset("save", self._renamed(name)), time.monotonic_ns(), {}
        for line in lines.splitlines()[1:]:
            _, _, item, _, left = line.split()[:5]
            written, _, stated = item.partition("/")
            family, address = parse_address(written)
            bits = int(stated or family.bits) if length is None else length
            expiry = now + int(left) * SECOND if int(left) else FOREVER
            found[Prefix.around(family, address, bits)] = expiry
        return found

    def _changes(self, before: Expiries, after: Expiries) -> bytes:
        now = time.monotonic_ns()
        additions = (
            f"add {item} {_timeout(expiry, now)}"
            for prefix, expiry in after.items()
            if before.get(prefix) != expiry
            for item in self._listed_at(prefix)
        )
        removed = (
            item for prefix in before.keys() - after.keys() for item in self._listed_at(prefix)
        )
        return _joined([*additions, *(f"del {item}" for item in removed)])

    def _listed_at(self, prefix: Prefix) -> list[str]:
        parts = self._layout[prefix.family.keyword]
        if prefix.length:
            return [f"{self._renamed(parts['listed'])} {prefix}"]
        halves = (Prefix(prefix.family, top << prefix.family.bits - 1, 1) for top in (0, 1))
        return [f"{self._renamed(parts['whole'])} {half}" for half in halves]

    def _added_at(self, prefix: Prefix) -> list[str]:
        """The longest-lived first, since a fresh packet resets an entry's time."""
        added = self._layout[prefix.family.keyword]["added"]
        fitting = (name for name in added if added[name]["length"] == prefix.length)
        return [self._renamed(name) for name in sorted(fitting, key=lambda n: -added[n]["seconds"])]


def outlasts_ipset(inherited: Inheritance) -> bool:
    """Whether `absorb` will bring some expiry nearer."""
    furthest = time.monotonic_ns() + LONGEST_TIMEOUT * SECOND
    owned = (entries for each in inherited.sets.values() for entries in each)
    return any(furthest < expiry < FOREVER for entries in owned for expiry in entries.values())


def _timeout(expiry: int, now: int) -> str:
    left = 0 if expiry == FOREVER else max(-((now - expiry) // SECOND), 1)
    if left > LONGEST_TIMEOUT:
        message = "in iptables mode, an entry expires within 24 days or never; nothing was changed"
        raise XdppError(message, "use `--for 24d` or less, or leave `--for` out")
    return f"timeout {left}"


def _address(prefix: Prefix) -> str:
    return prefix.family.format(prefix.address)


def _joined(commands: Iterable[str]) -> bytes:
    return "".join(f"{command}\n" for command in commands).encode()
