"""Loads the programs that count redirects, which otherwise fail without a word."""

import os
import struct
from collections.abc import Mapping, Sequence

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp.forwarding.pools import key_of
from xdpp.runtime.linux.bpf.handles import HASH, PER_CPU_ARRAY, Link, Map
from xdpp.runtime.linux.bpf.objects import load_programs
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.system import namespace_cookie

_OWNER = struct.Struct("<QII")  # `owner` in tracer.c.j2
_PATH = struct.Struct("<II")
_QUEUE_BYTES = 24
_KERNEL_TYPES = "/sys/kernel/btf/vmlinux"


class Untraced(Exception):
    """The message says why this host does not allow it."""


def start_tracing(
    tracer: bytes,
    maps: Mapping[str, Map],
    cpu_count: int,
    ingress: Sequence[Interface],
    devices: Sequence[Interface],
) -> tuple[dict[str, Map], dict[str, Link]]:
    """Watches the program that owns `maps`, for as long as the links last."""
    ids = [maps[name].id if name in maps else 0 for name in ("cpus", "devices")]
    paths = {
        _PATH.pack(source, device.index): key_of(place)
        for place, device in enumerate(devices)
        for source in (0, *(interface.index for interface in ingress))
    }
    # A tracepoint that is watched costs every program on the machine a little.
    wanted = ("any_", *["cpu_"] * ("cpus" in maps), *["device_"] * bool(devices))
    try:
        data = {".rodata.owner": _OWNER.pack(namespace_cookie(), *ids)}
        sized = {
            "queues": Map.create(PER_CPU_ARRAY, "queues", _QUEUE_BYTES, cpu_count),
            "unsent": Map.create(PER_CPU_ARRAY, "unsent", 8, len(devices) or 1),
            "paths": Map.create(HASH, "paths", 4, len(paths) or 1, _PATH.size),
        }
        programs, own = load_programs(tracer, data, sized)
        for path, place in paths.items():
            own["paths"].put(path, place)
        return own, {name: Link.trace(p) for name, p in programs.items() if name.startswith(wanted)}
    except XdppError as refusal:
        if not os.path.exists(_KERNEL_TYPES):
            raise Untraced(f"the kernel's type information, {_KERNEL_TYPES}, is missing") from None
        raise Untraced(refusal.message.splitlines()[0].rstrip(":")) from None
    except OSError as refusal:
        raise Untraced(f"the kernel refused a tracepoint: {refusal.strerror}") from None
