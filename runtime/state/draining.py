"""The backends that the operator has drained, which stay so through applies and reboots.

namespaces/NAMESPACE/INTERFACE/draining.json
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from xdpp.artifact.formats import Format
from xdpp.runtime.state.folder import Damaged
from xdpp.runtime.state.history import folder_of
from xdpp.runtime.state.records import read_record, write_record

_FILE = "draining.json"


@dataclass(frozen=True)
class Draining:
    FORMAT = Format()

    backends: list[str]


def saved(interfaces: Collection[str]) -> frozenset[str]:
    """A damaged file must not keep a policy off."""
    found: set[str] = set()
    for name in interfaces:
        with suppress(Damaged):
            record = read_record(folder_of(name) / _FILE, Draining)
            found.update(record.backends if record else ())
    return frozenset(found)


def save(interfaces: Collection[str], backends: frozenset[str]) -> None:
    for name in interfaces:
        if saved([name]) != backends:
            write_record(folder_of(name) / _FILE, Draining(sorted(backends)))
