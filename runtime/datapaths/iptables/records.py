"""The part of the state directory that says what each generation of chains was made from.

    iptables/NAMESPACE/TAG-VARIANT.json

The kernel alone says what is live: a hook names its generation's tag, and whatever no hook leads
to is rubbish.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from xdpp.artifact.formats import Format
from xdpp.artifact.manifest import Manifest
from xdpp.runtime.linux.system import locked_folder
from xdpp.runtime.state.folder import Damaged, state_root
from xdpp.runtime.state.records import read_record, write_record


@dataclass
class Generation:
    FORMAT = Format()

    tag: str  # in the names of its chains and static sets
    state: str  # in those of its dynamic sets and meters
    variant: str
    build: str
    applied_at: float
    manifest: Manifest
    sets: list[str]
    interfaces: list[str]
    lines: int  # in its chains, in both families
    carried: dict[str, list[int]] = field(default_factory=dict)  # earlier counts, by fingerprint


class Records:
    def __init__(self) -> None:
        self.root = state_root()
        namespace = os.stat("/proc/thread-self/ns/net").st_ino
        self._folder = self.root / "iptables" / str(namespace)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One command at a time."""
        if not self.root.is_dir():
            yield
            return
        with locked_folder(self.root):
            yield

    def exist(self) -> bool:
        return self._folder.exists()

    def variants(self) -> list[str]:
        """Those that may hold a generation."""
        return sorted({path.stem.partition("-")[2] for path in self._folder.glob("g*.json")})

    def read(self, tag: str) -> Generation | None:
        """None if it is missing or damaged."""
        for path in self._folder.glob(f"{tag}-*.json"):
            with suppress(Damaged):
                return read_record(path, Generation)
        return None

    def all(self) -> list[Generation]:
        tags = {path.stem.partition("-")[0] for path in self._folder.glob("g*.json")}
        return list(filter(None, map(self.read, tags)))

    def write(self, generation: Generation) -> None:
        write_record(self._folder / f"{generation.tag}-{generation.variant}.json", generation)

    def tidy(self, kept: set[str]) -> None:
        for path in self._folder.glob("*"):
            if path.name.partition("-")[0] not in kept:
                path.unlink()
        with suppress(OSError):
            self._folder.rmdir()
            self._folder.parent.rmdir()
