"""The operator's entries in the confirmed policy's sets. Unlike its bans, they outlive a reboot.

Those of a set that only the previous policy had are kept too, for `rollback`. set_files.py has the
files, which are in namespaces/NAMESPACE/INTERFACE/.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from xdpp.model.prefix import Prefix, parse_address
from xdpp.runtime.state import builds, folding, history, set_files
from xdpp.runtime.state.expiries import FOREVER, Expiries
from xdpp.runtime.state.folder import Damaged
from xdpp.runtime.state.set_files import journal_of, path_of


def saved(interface: str, name: str) -> Expiries:
    """Those that have not expired."""
    return _read(path_of(interface, name))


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
            set_files.save(path_of(interface, name), name, set_files.stored(listed))
        else:
            set_files.remove(path_of(interface, name))
    others = set(_files(interface)) - {path_of(interface, name) for name in sets}
    if others and (kept := dropped()) is not None:
        for path in others - {path_of(interface, name) for name in kept}:
            set_files.remove(path)


def discard_damaged(interface: str) -> list[Path]:
    """Both files go, since either alone could bring back what was deleted."""
    lost = []
    for path in _files(interface):
        try:
            _read(path)
        except Damaged:
            lost.append(path.replace(path.with_suffix(".damaged")))
            with suppress(FileNotFoundError):
                journal_of(path).replace(path.with_suffix(".journal.damaged"))
    return lost


def _files(interface: str) -> list[Path]:
    return sorted(history.folder_of(interface).glob("set-*.json"))


def _read(path: Path) -> Expiries:
    boot, now, listed = set_files.boot_time(), time.monotonic_ns(), {}
    entries = folding.read(path)
    try:
        for text, until in entries.items():
            address, _, length = text.partition("/")
            if (expiry := FOREVER if until is None else until - boot) > now:
                listed[Prefix.around(*parse_address(address), int(length))] = expiry
    except ValueError:
        raise Damaged(path) from None
    return listed
