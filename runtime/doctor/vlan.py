"""Whether a frame still has the tag that `vlan` tests when the program sees it."""

from collections.abc import Iterator

from xdpp.model.conditions import In, walk
from xdpp.model.fields import VLAN
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.links import likely_mode
from xdpp.runtime.linux import ethtool
from xdpp.runtime.linux.interfaces import Device, Interface
from xdpp.runtime.linux.topology import lowest

_STRIPPING = {"rx-vlan-hw-parse": "rxvlan", "rx-vlan-stag-hw-parse": "rx-vlan-stag-hw-parse"}
_EFFECT = "so `vlan` takes tagged frames for untagged ones"


def tested_tags(case: Case) -> Iterator[Finding]:
    if _tests_vlan(case):
        for interface in case.interfaces:
            if (mode := likely_mode(case, interface)) != "iptables":  # which refuses the rule
                yield from _tags_on(case, interface, mode)


def end_of_stripping(nic: Device) -> str:
    """How to make it leave tags in its frames; nothing if it does."""
    active = ethtool.offloads(nic.name)
    settings = [f"{short} off" for each, short in _STRIPPING.items() if each in active]
    fix = f"`ethtool -K {nic.name} {' '.join(settings)}`, also at boot"
    return fix + ", and `txvlan off` at its peer" * (nic.kind == "veth") if settings else ""


def _tests_vlan(case: Case) -> bool:
    if not (case.build and any("vlan" in rule.text for rule in case.build.manifest.rules)):
        return False  # which spares loading the policy
    tests = (test for rule in case.policy.rules for test in walk(rule.condition))
    return any(isinstance(test, In) and test.field is VLAN for test in tests)


def _tags_on(case: Case, interface: Interface, mode: str) -> Iterator[Finding]:
    name, nics = interface.name, [case.devices[n] for n in lowest(case.devices, interface.index)]
    if mode != "native" and [nic.name for nic in nics] != [name]:
        message = f"the kernel takes a frame's tag off before it reaches {name}, {_EFFECT}"
        fix = "apply the policy with `" + " ".join(f"--dev {nic.name}" for nic in nics) + "`"
        yield Finding("vlan", "warning", message, fix, name)
        return
    for nic in nics:
        if fix := end_of_stripping(nic):
            message = f"{nic.name} strips VLAN tags before XDP, {_EFFECT}"
            yield Finding("vlan", "warning", message, fix, name)
        else:
            yield Finding("vlan", "ok", f"{nic.name} leaves VLAN tags in its frames", "", name)
