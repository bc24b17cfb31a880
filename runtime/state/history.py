"""What each interface is meant to run.

namespaces/NAMESPACE/INTERFACE/history.json
"""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from xdpp.artifact.formats import Format
from xdpp.runtime.state import folder as state
from xdpp.runtime.state.records import read_record, write_record

_FILE = state.HISTORY


@dataclass(frozen=True)
class Applied:
    """One `apply`. Interfaces that were named together have equal ones."""

    build: str
    policy: str
    mode: str = field(compare=False)
    allow_approximate: bool
    is_trial: bool
    at: float  # seconds since 1970
    variant: str | None = field(default=None, compare=False)  # of iptables


@dataclass(frozen=True)
class History:
    FORMAT = Format(lambda old: old)  # version 2 may have a `variant`

    confirmed: Applied | None = None  # for `restore`
    previous: Applied | None = None  # for `rollback`
    trial: Applied | None = None  # it awaits `confirm`
    lapsed: Applied | None = None  # the latest `apply`, if it was never confirmed
    intent: Applied | None = None  # a command is putting it on, or was killed at that

    @property
    def current(self) -> Applied | None:
        return self.trial or self.confirmed

    @property
    def builds(self) -> set[str]:
        kept = (self.confirmed, self.previous, self.trial, self.intent)
        return {each.build for each in kept if each}

    def without_trial(self, begun: Applied | None = None) -> "History":
        return replace(self, trial=None, lapsed=begun or self.trial or self.lapsed)

    def after(self, applied: Applied) -> "History":
        if applied.is_trial:
            return History(self.confirmed, self.previous, trial=applied)
        is_new = self.confirmed is not None and self.confirmed.build != applied.build
        return History(applied, self.confirmed if is_new else self.previous)


def folder_of(interface: str) -> Path:
    return state.namespace_folder() / interface


def interfaces() -> list[str]:
    """Those of this namespace that have a history."""
    return sorted(path.parent.name for path in state.namespace_folder().glob(f"*/{_FILE}"))


def read(interface: str) -> History:
    return _read(folder_of(interface) / _FILE)


def read_all(named: Collection[str] = ()) -> dict[str, History]:
    """By interface, for this namespace. A damaged one stops only the commands that name it."""
    found = {}
    for name in interfaces():
        with suppress(state.Damaged):
            found[name] = read(name)
    return found | {name: read(name) for name in named}


def write(interface: str, history: History) -> None:
    if history == History():
        forget(interface)
    else:
        write_record(folder_of(interface) / _FILE, history)


def set_intent(names: Collection[str], intent: Applied | None) -> None:
    for name in names:
        write(name, replace(read(name), intent=intent))


def groups(
    pick: Callable[[History], Applied | None],
    names: Collection[str] = (),
    among: Mapping[str, History] | None = None,
) -> dict[Applied, list[str]]:
    """The interfaces that were applied together; only groups with one of `names`, if any."""
    found: dict[Applied, list[str]] = {}
    for name, each in (read_all(names) if among is None else among).items():
        if applied := pick(each):
            found.setdefault(applied, []).append(name)
    return {key: group for key, group in found.items() if not names or set(group) & set(names)}


def forget(interface: str) -> None:
    folder = folder_of(interface)
    (folder / _FILE).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.parent.rmdir()


def needed_builds() -> set[str]:
    return {build for path in _namespaces().glob(f"*/*/{_FILE}") for build in _read(path).builds}


def adopt(interfaces: set[str]) -> None:
    """In a namespace that was made anew, takes up the records of the one that it stands in for.

    That is the one most lately changed that knows any of these interfaces, and never the host's.
    """
    own = state.namespace_folder()
    if own.name == state.HOST or own.exists():
        return
    paths = (path for path in _namespaces().glob(f"*/*/{_FILE}") if path.parent.name in interfaces)
    others = [path for path in paths if path.parents[1].name != state.HOST]
    if others:
        source = max(others, key=lambda path: path.stat().st_mtime_ns).parents[1]
        may_be_alive = source.name.partition("-")[0] == own.name.partition("-")[0]
        with state.writing():
            shutil.copytree(source, own) if may_be_alive else source.rename(own)


def _namespaces() -> Path:
    return state.state_root() / "namespaces"


def _read(path: Path) -> History:
    return read_record(path, History) or History()
