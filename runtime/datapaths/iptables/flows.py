"""Tells the fallback's `established` of the UDP sockets that are connected already."""

from contextlib import suppress

from xdpp.artifact.iptables import IptablesSection
from xdpp.runtime.linux.sockets import connected
from xdpp.runtime.linux.xtables import SetIsFull, change_sets


def note_connected_sockets(layout: IptablesSection, state: str) -> None:
    commands = []
    for (local, port), (peer, _) in connected("udp") if layout.flows else ():
        if not (local.is_unspecified or peer.is_unspecified or peer.is_multicast):
            name = layout.flows[f"ipv{local.version}"].replace(layout.tag, state, 1)
            commands.append(f"add {name} {local},udp:{port},{peer}")
    with suppress(SetIsFull):
        change_sets(commands)
