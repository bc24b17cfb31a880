"""Finds PPPoE, whose frames are not IP on the interface that carries them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from xdpp.runtime.datapaths.iptables.records import Records
from xdpp.runtime.doctor.findings import Case, Finding, listed
from xdpp.runtime.doctor.surroundings import Surroundings

_SESSION_ETHERTYPE = "8864"


def pppoe(case: Case) -> Iterator[Finding]:
    for place in case.surroundings:
        if not (carrier := _carrier(place)):
            continue
        # The kernel does not say which session a ppp device belongs to.
        inner = [each.name for each in case.devices.values() if each.kind == "ppp"]
        name, bare = place.interface.name, sorted(set(inner) - _filtered(case))
        if inner and not bare:
            message = f"the PPPoE on {carrier} is filtered on {listed(inner)}"
            yield Finding("pppoe", "ok", message, "", name)
            continue
        message = f"{carrier} carries PPPoE, which a policy on {name} passes unread, as `non-ip`"
        fix = f"apply it to the PPP interface: `--dev {(bare or ['ppp0'])[0]} --mode iptables`"
        yield Finding("pppoe", "warning", message, fix, name)


def _carrier(place: Surroundings) -> str | None:
    """The device that has a session: the kernel's, or a program's on a packet socket."""
    names = [row[2] for row in _rows("pppoe") if len(row) > 2]
    sockets = (row for row in _rows("packet") if row[3] == _SESSION_ETHERTYPE)
    names += (place.stack.get(int(row[4]), "") for row in sockets)
    return next((name for name in names if name in place.stack.values()), None)


def _filtered(case: Case) -> set[str]:
    names = {interface.name for interface in case.interfaces}
    with suppress(PermissionError):
        names.update(name for generation in Records().all() for name in generation.interfaces)
    return names


def _rows(name: str) -> list[list[str]]:
    with suppress(FileNotFoundError):
        text = Path("/proc/thread-self/net", name).read_text(errors="surrogateescape")
        return [line.split() for line in text.splitlines()[1:]]
    return []
