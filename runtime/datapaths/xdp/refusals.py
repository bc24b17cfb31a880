"""Says why the kernel would not attach a program, in its own words."""

import errno
import struct

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Unavailable
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.bpf.handles import Program
from xdpp.runtime.linux.interfaces import Interface

MODE_FLAGS = {"native": 4, "generic": 2}
TRY_GENERIC = "use `--mode generic`, which is slower but works on any driver"

_SET_LINK, _XDP, _NESTED = 19, 43, 0x8000
_PROGRAM, _FLAGS, _EXPECTED = 1, 3, 8
_ONLY_IF_NONE, _REPLACE = 1, 16
_HAS_NO_XDP = "Underlying driver does not support XDP in native mode"  # not the driver's words


def refusal(program: Program, interface: Interface, mode: str, failure: OSError) -> XdppError:
    name = interface.name
    if failure.errno in (errno.EBUSY, errno.EEXIST):
        message = f"{name}, or a device above or below it, has an XDP program"
        return XdppError(message, "see which with `ip -d link`, and attach to only one of them")
    reason = _reason(program, interface, MODE_FLAGS[mode])
    if mode == "generic":
        message = f"cannot attach to {name}: {reason or failure.strerror}"
        return Unavailable(message, "see `dmesg` for why")
    if reason == _HAS_NO_XDP:
        return XdppError(f"the driver of {name} has no native XDP", TRY_GENERIC)
    reason = reason or f"{failure.strerror}; `dmesg` may say why"
    return XdppError(f"the driver of {name} refused native XDP: {reason}", TRY_GENERIC)


def _reason(program: Program, interface: Interface, flags: int) -> str:
    """A link's failure has only a number, so this makes the same request over netlink."""
    try:
        _set(interface, {_PROGRAM: program.fd, _FLAGS: flags | _ONLY_IF_NONE})
    except OSError as again:
        return "".join(getattr(again, "__notes__", ()))
    # Whatever was in the way has gone. With no link, no later command could remove the program.
    _set(interface, {_PROGRAM: -1, _FLAGS: flags | _REPLACE, _EXPECTED: program.fd})
    return ""


def _set(interface: Interface, values: dict[int, int]) -> None:
    parts = (netlink.attribute(kind, struct.pack("=i", each)) for kind, each in values.items())
    request = struct.pack("=4xi8x", interface.index)
    request += netlink.attribute(_XDP | _NESTED, b"".join(parts))
    netlink.ask_routes(_SET_LINK, netlink.ACKNOWLEDGE, request)
