"""`xdpp log`: follows the events of the running policy."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import BinaryIO

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, interface_option
from xdpp.cli.output import format_option, note, say, warn
from xdpp.common.lazy import preload
from xdpp.runtime.datapaths.results import Event


@click.command()
@interface_option
@click.option(
    "--pcap", "-w", type=click.File("wb", lazy=True), help="Write the frames to a capture."
)
@click.option("--count", "-c", type=click.IntRange(1), help="Stop after this many events.")
@duration_option("--for", "duration", help="Stop after this long.")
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
    preload("log")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    events = commands.log.subscribe(name)
    if not events.source.has_rules:
        warn("no rule of the running policy has `log`, `ban` or `admit`")
    with suppress(KeyboardInterrupt):
        show = _writer(sys.stdout.buffer if form == "pcap" and not pcap else pcap, form)
        for event in islice(commands.log.follow(events, duration), count):
            show(event)
    skipped, lost = events.missed()
    if skipped or lost:
        note(f"so far, the rate limit skipped {skipped:,} events and a full ring lost {lost:,}")


def _writer(pcap: BinaryIO | None, form: str) -> Callable[[Event], None]:
    if pcap is None:
        return lambda event: say(
            _line(event) if form == "text" else json.dumps(commands.log.describe(event))
        )
    return commands.log.capture_to(pcap)


def _line(event: Event) -> str:
    facts = commands.log.describe(event)
    when = datetime.fromtimestamp(facts["time"]).isoformat(sep=" ", timespec="milliseconds")
    text = f"{when} {event.interface} {event.rule} {facts['verdict']}: {facts['packet']}"
    if "prefix" in facts:
        text += " ({event}: {prefix} is in {set} for {seconds:g}s)".format(**facts)
    return text
