"""What merged packets would do to a policy on an interface."""

from collections.abc import Sequence

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.model import merging
from xdpp.runtime.linux.gro import Source, makes_jumbograms, sources
from xdpp.runtime.linux.interfaces import STACKED_KINDS, Interface, all_devices
from xdpp.runtime.linux.topology import Devices, lowest

_MOST_NAMED = 4


def generic_fault(build: Build, interface: Interface) -> XdppError | None:
    """Why generic XDP would give wrong verdicts there, and what to do instead."""
    devices, name = all_devices(), interface.name
    found = sources(devices, interface.index, is_generic=True)
    if big := [each for each in found if makes_jumbograms(each)]:
        found, harm = big, "it may drop IPv6 BIG TCP as malformed"
    elif (found := _certain(found)) and (rules := affected_rules(build)):
        harm = f"that changes what {named(rules)} would decide"
    else:
        return None
    message = f"generic XDP on {name} sees many segments as one packet, since {found[0].cause}"
    ways = [*_instead(devices, interface.index), *filter(None, [_remedy(found, "run ")])]
    ways += ["keep `gro_max_size` and `gso_max_size` at 65536"] * bool(big)
    hint = "; or ".join([*ways, "accept that with `--allow-approximate`"])
    return XdppError(f"{message}; {harm}", hint)


def raw_table_fault(interface: Interface) -> XdppError | None:
    """The fallback only warns: most hosts have GRO on, and it is their last resort."""
    if not (found := _certain(sources(all_devices(), interface.index, is_generic=False))):
        return None
    seen = "`length`, `payload`, meters and counters see the merged ones"
    hint = f"{remedy} stops that" if (remedy := _remedy(found)) else "turn its offloads off"
    return XdppError(f"{found[0].cause} first, so {seen}", hint)


def affected_rules(build: Build) -> list[str]:
    stated = build.manifest.merging
    return merging.affected_rules(build.policy) if stated is None else stated


def named(rules: Sequence[str]) -> str:
    listed = ", ".join(rules[:_MOST_NAMED]) + ", ..." * (len(rules) > _MOST_NAMED)
    return f"rule{'s' * (len(rules) > 1)} {listed}"


def _certain(found: list[Source]) -> list[Source]:
    return [each for each in found if not each.is_doubtful]


def _remedy(found: list[Source], verb: str = "") -> str:
    """Empty if a source is out of this namespace's reach."""
    remedies = [each.remedy for each in found]
    return verb + " and ".join(remedies) if all(remedies) else ""


def _instead(devices: Devices, index: int) -> list[str]:
    device, ends = devices[index], [devices[end] for end in lowest(devices, index)]
    if any(end.kind in STACKED_KINDS for end in ends):
        return ["apply the policy to the parent, in its namespace"]
    if ends == [device]:
        return ["use `--mode native`"] * (device.kind == "veth")
    if any(end.kind not in ("", "veth", "tun") for end in ends):
        return []  # a tunnel among them would see the same
    way = f"apply the policy with `{' '.join(f'--dev {end.name}' for end in ends)}`"
    # The kernel takes no program below a device that has one.
    return [way + f", after `xdpp detach --dev {device.name}`" * bool(device.programs)]
