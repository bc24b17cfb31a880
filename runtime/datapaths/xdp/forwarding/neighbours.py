"""Has the kernel keep the backends' MACs resolved, since XDP can only read what is known.

A managed entry is probed by the kernel itself, so no process need stay behind.
"""

import struct
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from xdpp.runtime.datapaths.xdp.forwarding.host import Neighbour, family_and_bytes
from xdpp.runtime.linux import netlink

_NEW, _DELETE, _GET, _CREATE = 28, 29, 30, 0x400
_DESTINATION, _PROTOCOL, _MORE_FLAGS, _MANAGED = 1, 12, 15, 1
_FIXED, _RESOLVED = 0xC0, 0xDE  # NUD_PERMANENT or NUD_NOARP; NUD_VALID
_OUR_PROTOCOL = bytes([120])  # marks the entries that xdpp may remove
_ANSWER_SECONDS, _POLL_SECONDS = 0.2, 0.002


class Entry(NamedTuple):
    is_resolved: bool = False
    is_kept: bool = False  # managed, or permanent
    is_ours: bool = False
    is_asked: bool = False  # the kernel has an entry at all


def entry_of(neighbour: Neighbour) -> Entry:
    try:
        (answer,) = netlink.ask_routes(_GET, netlink.ACKNOWLEDGE, _request(neighbour))
    except OSError:  # there is no entry, or no longer an interface
        return Entry()
    (state,), found = struct.unpack_from("=8xH", answer), netlink.attributes(answer[12:])
    is_managed = struct.unpack("=I", found.get(_MORE_FLAGS, bytes(4)))[0] & _MANAGED
    is_ours = bool(is_managed) and found.get(_PROTOCOL) == _OUR_PROTOCOL
    return Entry(bool(state & _RESOLVED), bool(is_managed or state & _FIXED), is_ours, True)


def keep_resolved(neighbours: Collection[Neighbour]) -> None:
    """Leaves an operator's own entries alone. Waits a moment, so that no first packet is lost."""
    waiting = [each for each in neighbours if not entry_of(each).is_kept]
    marks = netlink.attribute(_MORE_FLAGS, struct.pack("=I", _MANAGED))
    marks += netlink.attribute(_PROTOCOL, _OUR_PROTOCOL)
    for each in waiting:
        netlink.ask_routes(_NEW, netlink.ACKNOWLEDGE | _CREATE, _request(each) + marks)
    deadline = time.monotonic() + _ANSWER_SECONDS
    while waiting and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        waiting = [each for each in waiting if not entry_of(each).is_resolved]


def release(neighbours: Collection[Neighbour]) -> None:
    """Undoes `keep_resolved`. The host asks again by itself if it has a use for one."""
    for each in neighbours:
        if entry_of(each).is_ours:
            with suppress(OSError):  # its interface has just gone
                netlink.ask_routes(_DELETE, netlink.ACKNOWLEDGE, _request(each))


def _request(neighbour: Neighbour) -> bytes:
    family, packed = family_and_bytes(neighbour.address)
    address = netlink.attribute(_DESTINATION, packed)
    return struct.pack("=B3xi4x", family, neighbour.ifindex) + address
