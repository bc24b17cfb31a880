"""`xdpp log`: follows the events of the running policy."""

from __future__ import annotations

import json
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from xdpp import api
from xdpp.cli.arguments import interface_option, parse_duration
from xdpp.cli.output import format_option, note, say, warn
from xdpp.common.errors import kernel_errors
from xdpp.model.prefix import Prefix
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.results import Event

if TYPE_CHECKING:
    from xdpp.runtime.lifecycle.live import Events

_POLL_SECONDS = 0.2


@click.command()
@interface_option
@click.option(
    "--pcap", "-w", type=click.File("wb", lazy=True), help="Write the frames to a capture."
)
@click.option("--count", "-c", type=click.IntRange(1), help="Stop after this many events.")
@click.option(
    "--for", "duration", metavar="DURATION", callback=parse_duration, help="Stop after this long."
)
@format_option("jsonl", "pcap")
def log(
    name: str, pcap: BinaryIO | None, count: int | None, duration: int | None, form: str
) -> None:
    """Print the packets that `log` rules sample, and each ban, until interrupted.

    In an XDP mode, events that were waiting come first. Both JSON formats print one object a line.

    \b
    xdpp log --dev eth0
    xdpp log --dev eth0 --pcap sample.pcap --for 1m
    """
    from xdpp.runtime.lifecycle.live import Events

    (interface,) = api.find_interfaces(name)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with kernel_errors("read the events"):
        events = Events(interface)
    if not events.reader.has_sources:
        warn("no rule of the running policy has `log`, `ban` or `admit`")
    with suppress(KeyboardInterrupt):
        show = _writer(sys.stdout.buffer if form == "pcap" and not pcap else pcap, form)
        for event in islice(_follow(events, duration), count):
            show(event)
    skipped, lost = events.reader.missed()
    if skipped or lost:
        note(f"so far, the rate limit skipped {skipped:,} events and a full ring lost {lost:,}")


def _follow(source: Events, duration: int | None) -> Iterator[Event]:
    start = time.monotonic_ns()
    while duration is None or time.monotonic_ns() - start < duration:
        with kernel_errors("read the events"):
            events = source.read(_POLL_SECONDS)
        yield from events


def _writer(pcap: BinaryIO | None, form: str) -> Callable[[Event], None]:
    if pcap is None:
        return lambda event: say(_line(event) if form == "text" else json.dumps(_describe(event)))
    from xdpp.captures import CapturedFrame, PcapWriter

    capture = PcapWriter(pcap)
    pcap.flush()

    def write(event: Event) -> None:
        capture.write(CapturedFrame(event.time, event.frame, event.frame_length))
        pcap.flush()

    return write


def _line(event: Event) -> str:
    facts = _describe(event)
    when = datetime.fromtimestamp(facts["time"]).isoformat(sep=" ", timespec="milliseconds")
    text = f"{when} {event.interface} {event.rule} {facts['verdict']}: {facts['packet']}"
    if "prefix" in facts:
        text += (
            f" ({facts['event']}: {facts['prefix']} is in {facts['set']} for {facts['seconds']:g}s)"
        )
    return text


def _describe(event: Event) -> dict[str, Any]:
    from xdpp.model.printer import format_packet
    from xdpp.reference.frames import MalformedFrame, decode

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
            facts |= {
                "packet": format_packet(packet),
                "proto": packet.proto,
                "length": packet.length,
            }
            facts |= {"src": family.format(packet.src), "dst": family.format(packet.dst)}
            facts |= {"sport": packet.sport, "dport": packet.dport}
            if event.added:
                prefix = Prefix.around(family, packet.src, event.added[f"{family.keyword}_length"])
                facts |= {"set": event.added["set"], "prefix": str(prefix)}
                facts |= {"seconds": event.added["duration"] / SECOND}
    return facts
