"""BPF filters on an interface's clsact qdisc: the tc hooks of a kernel without TCX."""

import errno
import socket
import struct
from contextlib import suppress
from typing import NamedTuple

from xdpp.common.errors import XdppError
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.bpf.handles import Program

_MESSAGE = struct.Struct("=4xiIII")  # ifindex, handle, parent, and a filter's priority and protocol
_NEW_QDISC, _DELETE_QDISC, _GET_QDISC, _NEW_FILTER, _DELETE_FILTER, _GET_FILTER = (
    36,
    37,
    38,
    44,
    45,
    46,
)
_ONLY_NEW = 0x600
_KIND, _OPTIONS, _FD, _NAME, _FLAGS, _ID, _DIRECT_ACTION = 1, 2, 6, 7, 8, 11, 1
_QDISC = 0xFFFF0000, 0xFFFFFFF1  # its handle and parent
_PARENTS = {"incoming": 0xFFFFFFF2, "outgoing": 0xFFFFFFF3}
_EVERY_PROTOCOL = socket.htons(3)
_HANDLES = 0x78640000  # far from those that people pick
# The name of each filter says whether the qdisc is ours too.
_GUEST, _OWNER = "xdpp", "xdpp+clsact"


class TcFilter(NamedTuple):
    handle: int
    info: int
    kind: str
    name: str
    program_id: int

    @property
    def is_ours(self) -> bool:
        return self.name in (_GUEST, _OWNER)


def filters(ifindex: int, direction: str) -> list[TcFilter]:
    """In the order in which they run."""
    question, found = _MESSAGE.pack(ifindex, 0, _PARENTS[direction], 0), []
    for answer in netlink.ask_routes(_GET_FILTER, netlink.DUMP, question):
        _, handle, _, info = _MESSAGE.unpack_from(answer)
        parts = netlink.attributes(answer[_MESSAGE.size :])
        kind = netlink.text(parts.get(_KIND, b""))
        own = netlink.attributes(parts.get(_OPTIONS, b"")) if kind == "bpf" else {}
        if handle:  # each priority has a heading without one
            name, program_id = netlink.text(own.get(_NAME, b"")), netlink.number(own.get(_ID, b""))
            found.append(TcFilter(handle, info, kind, name, program_id))
    return found


def check(ifindex: int) -> bool:
    """Whether it has the qdisc. Raises if it has the other kind, which holds no outgoing filter."""
    for answer in netlink.ask_routes(_GET_QDISC, netlink.DUMP, bytes(_MESSAGE.size)):
        if _MESSAGE.unpack_from(answer)[:3] == (ifindex, *_QDISC):
            if netlink.text(netlink.attributes(answer[_MESSAGE.size :])[_KIND]) == "clsact":
                return True
            name = socket.if_indextoname(ifindex)
            message = (
                f"`reply` needs a clsact qdisc on {name}, and an ingress qdisc is in its place"
            )
            raise XdppError(message, "move its filters to a clsact one, or boot Linux 6.6 or later")
    return False


def add(program: Program, ifindex: int, direction: str) -> None:
    """As far ahead of the other filters as their priorities allow."""
    is_owner = not check(ifindex)
    if is_owner:
        _change(_NEW_QDISC, _ONLY_NEW, _MESSAGE.pack(ifindex, *_QDISC, 0), "clsact")
    is_owner |= any(each.name == _OWNER for each in _all_filters(ifindex))
    others = filters(ifindex, direction)
    taken = {e.info >> 16 for e in others if (e.kind, e.info & 0xFFFF) != ("bpf", _EVERY_PROTOCOL)}
    priority = min(set(range(1, len(taken) + 2)) - taken)
    options = (
        netlink.attribute(_FD, struct.pack("=I", program.fd))
        + netlink.attribute(_NAME, f"{_OWNER if is_owner else _GUEST}\0".encode())
        + netlink.attribute(_FLAGS, struct.pack("=I", _DIRECT_ACTION))
    )
    handle, info = _HANDLES | program.id & 0xFFFF, priority << 16 | _EVERY_PROTOCOL
    place = _MESSAGE.pack(ifindex, handle, _PARENTS[direction], info)
    _change(_NEW_FILTER, _ONLY_NEW, place + netlink.attribute(_OPTIONS, options), "bpf")


def remove(program_id: int, ifindex: int, direction: str) -> None:
    for each in filters(ifindex, direction):
        if each.is_ours and each.program_id == program_id:
            place = _MESSAGE.pack(ifindex, each.handle, _PARENTS[direction], each.info)
            _change(_DELETE_FILTER, 0, place, "bpf")
            if each.name == _OWNER and not _all_filters(ifindex):
                with suppress(FileNotFoundError):
                    _change(_DELETE_QDISC, 0, _MESSAGE.pack(ifindex, *_QDISC, 0), "clsact")


def _all_filters(ifindex: int) -> list[TcFilter]:
    return [each for direction in _PARENTS for each in filters(ifindex, direction)]


def _change(command: int, flags: int, message: bytes, kind: str) -> None:
    named = message + netlink.attribute(_KIND, f"{kind}\0".encode())
    try:
        netlink.ask_routes(command, flags | netlink.ACKNOWLEDGE, named)
    except OSError as failure:
        if failure.errno != errno.ENOENT or not flags:
            raise
        module = "cls_bpf" if kind == "bpf" else "sch_ingress"
        raise XdppError(f"`reply` needs tc's `{kind}`", f"`modprobe {module}`") from failure
