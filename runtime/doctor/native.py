"""Checks of what native mode does to a real NIC: its link, and the tags that it strips."""

from collections.abc import Iterator

from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.links import likely_mode
from xdpp.runtime.doctor.vlan import end_of_stripping
from xdpp.runtime.linux.drivers import resetting
from xdpp.runtime.linux.topology import above, lowest


def link_reset(case: Case) -> Iterator[Finding]:
    """A driver rebuilds its queues for its first program and after its last, not for a swap."""
    for interface in case.interfaces if case.build else ():
        name, is_native = interface.name, "native" in case.devices[interface.index].programs
        if is_native == (likely_mode(case, interface) == "native"):
            continue
        if nics := resetting(case.devices, interface.index):
            step = "leaving" if is_native else "entering"
            message = f"{step} native mode may take the link of {', '.join(nics)} down for seconds"
            fix = "choose a moment when that is harmless, and give `--confirm` a minute or more"
            if not is_native:
                fix += "; later applies keep the link up, and so does `--mode generic`"
            yield Finding("link-reset", "warning", message, fix, name)


def tag_stripping(case: Case) -> Iterator[Finding]:
    """The stack gets a stripped tag back. A frame that XDP sends anywhere else does not, but for
    generic mode. There even a wrapped one does, which should have none."""
    if not (case.build and (case.has_cookies or case.has_synproxy or case.build.manifest.targets)):
        return
    targets = case.build.manifest.targets
    wraps = bool(targets and any(pool.tunnels for pool in targets.pools))
    for interface in case.interfaces:
        uppers = [case.devices[index] for index in above(case.devices, interface.index)]
        users = [each.name for each in uppers if each.kind == "vlan" or each.filters_vlans]
        mode = likely_mode(case, interface) if users else None
        if mode == "native" or (mode == "generic" and wraps):
            for index in lowest(case.devices, interface.index):
                yield _stripping(case, index, users[0], interface.name, mode)


def _stripping(case: Case, index: int, user: str, name: str, mode: str) -> Finding:
    nic = case.devices[index]
    if not (fix := end_of_stripping(nic)):
        return Finding("vlan-offload", "ok", f"{nic.name} leaves VLAN tags in its frames", "", name)
    effect = "cookies and the frames that the policy steers or forwards go on untagged"
    if mode == "generic":
        effect = "wrapped packets leave with the tag that they came with"
    message = f"{nic.name} strips the VLAN tags of {user}'s traffic before XDP, so {effect}"
    return Finding("vlan-offload", "warning", message, fix, name)
