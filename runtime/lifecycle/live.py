"""Looks at what runs. That changes nothing: only the next change clears up after a killed one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import product

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.protocols import Datapath, Filter, Unreadable
from xdpp.runtime.datapaths.results import NoPolicy, RuleStatus, SetEntry, SetStatus, Status
from xdpp.runtime.datapaths.sets import DynamicSet, NoSuchSet
from xdpp.runtime.lifecycle import modes
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.state import builds, entries, history
from xdpp.runtime.state.expiries import FOREVER
from xdpp.runtime.state.history import History


@contextmanager
def running(interface: Interface, *, confirmed: bool = False) -> Iterator[Filter]:
    """What filters it now; or, if `confirmed`, once its trial has run out. Raises NoPolicy.

    No other command changes it during the block.
    """
    with modes.opened(only_best=True) as datapaths:  # so as not to wait for the fallback's lock
        if datapaths[0].occupies(interface, confirmed=confirmed):
            yield _find(datapaths, interface, confirmed)
            return
    with modes.opened() as datapaths:
        yield _find(datapaths, interface, confirmed)


def _find(datapaths: list[Datapath], interface: Interface, confirmed: bool = False) -> Filter:
    failure: XdppError = NoPolicy(interface.name)
    for datapath in datapaths:
        try:
            if found := datapath.find(interface, confirmed=confirmed):
                return found
        except Unreadable as unreadable:
            failure = unreadable
    raise failure


def read_status(interface: Interface) -> Status | None:
    name, left = interface.name, _trial_time(interface)
    with suppress(NoPolicy), running(interface) as found:
        if not found.is_whole():
            parts = "programs" if found.exchanges() else "rules"
            message = f"something has removed part of xdpp's {found.mode} {parts} for {name}"
            raise XdppError(message, f"put them back: `xdpp restore --dev {name}`")
        counted = zip(found.manifest.rules, found.counts(), strict=True)
        sets = map(found.dynamic_set, found.manifest.set_names)
        return Status(
            *(name, found.mode, found.manifest.name, found.build, found.applied_at),
            shared_with=tuple(each for each in found.interfaces() if each != name),
            rules=tuple(RuleStatus(rule.name, rule.verdict, *counts) for rule, counts in counted),
            sets=tuple(SetStatus(s.name, s.count(), s.size, *s.losses()) for s in sets),
            syncookies=found.cookies(),
            confirm_within=left / SECOND or None,
            forwarding=found.forwarding(),
            exchanges=found.exchanges(),
            synproxy=found.handshakes(),
        )
    return None


def drift(interface: Interface) -> list[str]:
    """How the host has changed under its policy. Installing the same build again mends that."""
    confirmed, name, changes = _recorded(interface).confirmed, interface.name, []
    with suppress(NoPolicy), modes.opened() as datapaths:
        found = _find(datapaths, interface)
        if confirmed and (confirmed.mode, found.mode) == ("native", "generic"):
            changes.append(f"{name} was in native mode, and is in generic mode, which is slower")
        changes += (change for each in datapaths for change in each.drift(interface, found))
    return changes


def read_history(interface: Interface) -> History:
    """As the next change will find it: a trial that has run out counts as lapsed."""
    own = _recorded(interface)
    return own.without_trial() if own.trial and not _trial_time(interface) else own


def _recorded(interface: Interface) -> History:
    """An empty one if it cannot be read, since the kernel alone says what is live."""
    with suppress(XdppError):
        return history.read(interface.name)
    return History()


def _trial_time(interface: Interface) -> int:
    own = _recorded(interface)
    left = modes.trial_time([interface]) if own.trial or own.intent else 0
    return left if left < FOREVER else 0


def running_build(interface: Interface) -> Build:
    with running(interface) as found:
        return builds.read(found.build)


@contextmanager
def dynamic_set(
    interface: Interface, name: str, *, confirmed: bool = False
) -> Iterator[DynamicSet]:
    with running(interface, confirmed=confirmed) as found:
        yield found.dynamic_set(name)


def set_names(interface: Interface, *, confirmed: bool = False) -> list[str]:
    """Empty where there is no policy that can be read."""
    with suppress(XdppError), running(interface, confirmed=confirmed) as found:
        return found.manifest.set_names
    return []


def set_entries(
    interfaces: list[Interface], names: Collection[str], build_id: str | None = None
) -> dict[str, list[SetEntry]]:
    """What sets of these names hold, or would start with in that build."""
    found: dict[str, list[SetEntry]] = {name: [] for name in names}
    for interface, name in product(interfaces, names):
        try:
            with dynamic_set(interface, name) as members:
                found[name] += members.entries()
        except (NoPolicy, NoSuchSet):
            listed = entries.at_start(interface.name, name, build_id)
            found[name] += (SetEntry(prefix, None, by_operator=True) for prefix in listed)
        except XdppError:  # `apply` is about to mend it
            pass
    return found
