"""Hooks the relay to the interfaces that packets arrive on, and to those that lead to backends."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.forwarding.backends import set_marker
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.interfaces import Interface


def start_relay(instance: Instance, folder: Path, ingress: Sequence[Interface]) -> None:
    """On a host that refuses it, the policy runs without, and `doctor` says what that costs."""
    wired, targets = instance.record.forwarding, instance.manifest.targets
    if not (wired and targets and wired.marker):
        return
    routed = (address for pool in targets.pools if pool.tunnels for address in pool.backends)
    towards = {wired.devices[wired.backends[address]].ifindex for address in routed}
    with suppress(XdppError, OSError):
        for index in (arriving := {each.index for each in ingress}):
            hooks.attach(instance, folder, index, hooks.RELAY)
        set_marker(instance.maps["backends"], bytes.fromhex(wired.marker))
        for index in towards - arriving:
            hooks.attach(instance, folder, index, hooks.RELAY)
