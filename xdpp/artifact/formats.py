"""The version of everything that xdpp stores, and a reader for each earlier one.

To change a format, add a function that turns its last version into the new one.
"""

from collections.abc import Callable
from typing import Any

from xdpp.common.errors import XdppError

Record = dict[str, Any]


class TooNew(XdppError):
    """A later xdpp wrote it."""


class Format:
    def __init__(self, *upgrades: Callable[[Record], Record]) -> None:
        self._upgrades = upgrades
        self.version = 1 + len(upgrades)

    def stamp(self, record: Record) -> Record:
        return {"format": self.version, **record}

    def read(self, record: Record, what: str) -> Record:
        """In today's version, and without its stamp. Raises ValueError if no xdpp wrote it."""
        fields = dict(record)
        found = fields.pop("format", None)
        if type(found) is not int or found < 1:
            raise ValueError(f"{what} has no format")
        if found > self.version:
            message = f"{what} has format {found}, and this xdpp reads up to {self.version}"
            raise TooNew(message, "upgrade xdpp on this host")
        for upgrade in self._upgrades[found - 1 :]:
            fields = upgrade(fields)
        return fields


def _build_2(manifest: Record) -> Record:
    """An object file cannot be upgraded, so the loader keeps the old `config` and maps for it."""
    added: Record = {"xdp": {"layout": 1}, "iptables": {"flows": {}}}
    return manifest | {key: manifest[key] | added[key] for key in added.keys() & manifest.keys()}


def _history_2(history: Record) -> Record:
    return {key: applied and applied | {"variant": None} for key, applied in history.items()}


BUILD = Format(_build_2)  # manifest.json, also inside the next two
PROGRAM = Format()  # a pinned program's `record`
GENERATION = Format()  # the record of iptables chains
GUARD = Format()  # a pinned guard's `record`
STATE_DIRECTORY = Format()  # format.json: which files it has, and where
HISTORY = Format(_history_2)
SET_ENTRIES = Format()


def read_manifest(manifest: Record, what: str) -> Record:
    return BUILD.stamp(BUILD.read(manifest, what))
