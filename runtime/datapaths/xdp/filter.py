"""What is running on an interface, and what it has counted."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from xdpp.runtime.datapaths.results import CookieStatus, NoPolicy, RuleStatus, SetStatus, Status
from xdpp.runtime.datapaths.xdp.counters import read_counters
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance, coarse_time
from xdpp.runtime.datapaths.xdp.pins import Live, Pins
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.interfaces import Interface


@contextmanager
def running_on(interface: Interface) -> Iterator[Live]:
    """No other command changes it during the block."""
    pins = Pins()
    with pins.locked():
        live = pins.find(interface)
        if live is None:
            raise NoPolicy(interface.name)
        yield live


def read_status(live: Live) -> Status:
    """Hold the pins' lock."""
    interface = live.interface
    others = {link.ifindex for link in Pins().links_to(live.instance.program.id)}
    others.discard(interface.index)
    instance, manifest = live.instance, live.instance.manifest
    counted = zip(manifest["rules"], read_counters(instance), strict=True)
    sets = (LiveSet(instance, layout["name"]) for layout in manifest["xdp"]["dynamic_sets"])
    return Status(
        interface=interface.name,
        mode=live.mode,
        policy=manifest["name"],
        build=instance.record["build"],
        applied_at=instance.record["loaded_at"],
        shared_with=tuple(name for index, name in socket.if_nameindex() if index in others),
        rules=tuple(RuleStatus(rule["name"], rule["verdict"], *counts) for rule, counts in counted),
        sets=tuple(SetStatus(s.name, len(s.entries()), s.size, *s.maps.losses()) for s in sets),
        syncookies=_cookies(instance) if "cookies" in instance.maps else None,
        forwarding=read_forwarding(instance),
    )


def _cookies(instance: Instance) -> CookieStatus:
    always = {rule["name"] for rule in instance.manifest["rules"] if rule.get("cookies_always")}
    modes = {}
    for region in instance.manifest["xdp"]["meter_regions"]:
        if region["role"] == "cookie":
            memory = instance.maps["meters"].memory
            _, flood_until = struct.unpack_from("<QQ", memory, 8 * region["first_word"])
            mode = "flood" if coarse_time() < flood_until else "calm"
            modes[region["rule"]] = "always" if region["rule"] in always else mode
    sent = {
        int.from_bytes(port, "little"): sum(memoryview(per_cpu).cast("Q"))
        for port, per_cpu in instance.maps["cookies"].items()
    }
    return CookieStatus(modes, dict(sorted(sent.items())))
