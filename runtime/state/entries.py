"""The operator's entries in the confirmed policy's sets. Unlike its bans, they outlive a reboot.

Those of a set that only the previous policy had are kept too, for `rollback`.

namespaces/NAMESPACE/INTERFACE/set-DIGEST.json
"""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from xdpp.artifact.formats import DAMAGE, Format
from xdpp.artifact.netfilter_names import digest
from xdpp.model.prefix import Prefix, parse_address
from xdpp.runtime.state import builds, history
from xdpp.runtime.state.expiries import FOREVER, Expiries
from xdpp.runtime.state.folder import Damaged, read_record, write_record


@dataclass(frozen=True)
class _SavedSet:
    FORMAT = Format()

    set: str
    entries: dict[str, int | None]  # each prefix's expiry, in nanoseconds since 1970


def save(interfaces: Iterable[str], name: str, listed: Expiries) -> None:
    boot = _boot_time()
    entries = {str(each): None if t == FOREVER else boot + t for each, t in listed.items()}
    for interface in interfaces:
        write_record(_path(interface, name), _SavedSet(name, entries))


def saved(interface: str, name: str) -> Expiries:
    """Those that have not expired."""
    return _read(_path(interface, name))


def at_start(interface: str, name: str, build_id: str | None) -> Expiries:
    """For a set of this build that the kernel lacks. A removed one returns only with its build."""
    if not (listed := saved(interface, name)):
        return {}
    own = history.read(interface)
    is_rollback = own.previous is not None and own.previous.build == build_id
    names = None if is_rollback else builds.set_names(own.confirmed)
    return listed if names is None or name in names else {}


def save_all(
    interface: str, sets: dict[str, Expiries], dropped: Callable[[], Collection[str] | None]
) -> None:
    """Makes these the only sets, besides those that a rollback may need; None is any."""
    for name, listed in sets.items():
        if listed:
            save([interface], name, listed)
        else:
            _path(interface, name).unlink(missing_ok=True)
    others = set(_files(interface)) - {_path(interface, name) for name in sets}
    if others and (kept := dropped()) is not None:
        for path in others - {_path(interface, name) for name in kept}:
            path.unlink()


def discard_damaged(interface: str) -> list[Path]:
    lost = []
    for path in _files(interface):
        try:
            _read(path)
        except Damaged:
            lost.append(path.replace(path.with_suffix(".damaged")))
    return lost


def _files(interface: str) -> list[Path]:
    return sorted(history.folder_of(interface).glob("set-*.json"))


def _path(interface: str, name: str) -> Path:
    return history.folder_of(interface) / f"set-{digest(name, 16)}.json"


def _read(path: Path) -> Expiries:
    boot, now, listed = _boot_time(), time.monotonic_ns(), {}
    try:
        for text, until in (read_record(path, _SavedSet) or _SavedSet("", {})).entries.items():
            address, _, length = text.partition("/")
            if (expiry := FOREVER if until is None else until - boot) > now:
                listed[Prefix.around(*parse_address(address), int(length))] = expiry
    except DAMAGE:
        raise Damaged(path) from None
    return listed


def _boot_time() -> int:
    """The zero of the monotonic clock, in nanoseconds since 1970."""
    return time.time_ns() - time.monotonic_ns()
