"""What is running on an interface in iptables mode, and what it has counted."""

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.iptables.firewall import Firewall, sets_of
from xdpp.runtime.datapaths.iptables.records import Generation
from xdpp.runtime.datapaths.results import RuleStatus, SetStatus, Status
from xdpp.runtime.linux.interfaces import Interface


def find_filter(
    firewall: Firewall, interface: Interface, *, confirmed: bool = False
) -> Generation | None:
    found = firewall.filters([interface.name], confirmed=confirmed)
    if found and not found[interface.name]:
        root = firewall.records.root
        message = f"{interface.name} has xdpp's iptables rules, but {root} has no record of them"
        raise XdppError(message, "set XDPP_STATE_DIR as it was for `apply`, or apply again")
    return found.get(interface.name)


def read_status(firewall: Firewall, interface: Interface, generation: Generation) -> Status:
    if not firewall.is_whole(generation):
        message = f"something has removed part of xdpp's iptables rules for {interface.name}"
        raise XdppError(message, f"put them back: `xdpp restore --dev {interface.name}`")
    counted = zip(generation.manifest["rules"], firewall.counts(generation), strict=True)
    sets = (parts.as_set() for parts in sets_of(generation).values())
    return Status(
        interface=interface.name,
        mode="iptables",
        policy=generation.manifest["name"],
        build=generation.build,
        applied_at=generation.applied_at,
        shared_with=tuple(sorted(firewall.interfaces_of(generation) - {interface.name})),
        rules=tuple(RuleStatus(rule["name"], rule["verdict"], *counts) for rule, counts in counted),
        sets=tuple(SetStatus(each.name, len(each.entries()), each.size) for each in sets),
        syncookies=None,
    )
