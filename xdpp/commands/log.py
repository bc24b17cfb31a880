"""Follows the events of the running policy."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from xdpp.captures.frame import CapturedFrame
from xdpp.captures.writer import PcapWriter
from xdpp.common.errors import kernel_errors
from xdpp.model.packet import PAYLOAD_REACH, USUAL_REACH, Packet
from xdpp.model.prefix import Family, Prefix
from xdpp.model.printer import format_packet
from xdpp.model.units import SECOND
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.runtime.datapaths.results import Event, Sample
from xdpp.runtime.lifecycle.events import Events
from xdpp.runtime.linux.interfaces import find_interface

_POLL_SECONDS = 0.2


def subscribe(name: str) -> Events:
    interface = find_interface(name)
    with kernel_errors("read the events"):
        return Events(interface)


def follow(source: Events, duration: int | None) -> Iterator[Event]:
    start = time.monotonic_ns()
    while duration is None or time.monotonic_ns() - start < duration:
        with kernel_errors("read the events"):
            events = source.read(_POLL_SECONDS)
        yield from events


def capture_to(stream: BinaryIO) -> Callable[[Event | Sample], None]:
    capture = PcapWriter(stream)
    stream.flush()

    def write(event: Event | Sample) -> None:
        capture.write(CapturedFrame(event.time, event.frame, event.frame_length))
        stream.flush()

    return write


def describe(event: Event) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "time": event.time / SECOND,
        "event": "packet" if not event.added else "ban" if event.verdict == "drop" else "admit",
        "interface": event.interface,
        "rule": event.rule,
        "verdict": event.verdict or "count",
        "packet": "(its headers are longer than the sample)",
    }
    with suppress(MalformedFrame):
        if packet := decode(event.frame):
            family = packet.family
            facts |= {"packet": format_packet(_abridged(packet)), "proto": packet.proto}
            facts |= {"length": packet.length}
            facts |= {"src": family.format(packet.src), "dst": family.format(packet.dst)}
            facts |= {"sport": packet.sport, "dport": packet.dport}
            if added := event.added:
                length = added.ipv4_length if family is Family.IPV4 else added.ipv6_length
                prefix = str(Prefix.around(family, packet.src, length))
                facts |= {"set": added.set, "prefix": prefix, "seconds": added.duration / SECOND}
    return facts


def _abridged(packet: Packet) -> Packet:
    """An event holds only the front of a long payload, which is not for that reason cut."""
    if len(packet.payload) < USUAL_REACH:
        return packet
    size = min(packet.payload_length, PAYLOAD_REACH)
    return packet.having("payload", packet.payload[:USUAL_REACH].ljust(size, b"\0"))
