"""`xdpp top`."""

from __future__ import annotations

import json
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import repeat

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, interface_option
from xdpp.cli.output import FINDING, format_option
from xdpp.common.lazy import preload, rich_console
from xdpp.model.units import SECOND

_LINES_IN_A_PIPE = 100


@click.command()
@interface_option
@duration_option("--interval", "-i", default="1s", help="The time between samples (1s).")
@click.option("--count", "-c", type=click.IntRange(1), help="Print this many samples, and stop.")
@click.option("--once", is_flag=True, help="The same as --count 1.")
@click.option("--no-sample", is_flag=True, help="Do not sample the traffic; only read counters.")
@format_option("jsonl")
def top(
    name: str, interval: int, count: int | None, once: bool, no_sample: bool, form: str
) -> None:
    """Watch each rule's rate, the traffic, top offenders, bans, tables and cookies. `q` quits.

    In a pipe it prints one sample after another. Both JSON formats print one object a line.

    \b
    sudo xdpp top --dev eth0
    sudo xdpp top --dev eth0 --once --format json
    """

    def print_sample(sample: commands.top.Sample) -> None:
        if form == "text":
            console.print(commands.top.View(sample, _LINES_IN_A_PIPE))
            console.line()
        else:
            click.echo(json.dumps(sample.to_json()))

    preload("top")
    count = 1 if once else count
    is_terminal = sys.stdout.isatty()
    console = rich_console.Console(width=None if is_terminal else 200)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        traffic = None if no_sample else cleanup.enter_context(closing(commands.top.Traffic(name)))
        sampler = commands.top.Sampler(name, traffic)
        if is_terminal and not console.is_dumb_terminal and form == "text" and not count:
            with commands.top.full_screen(console) as screen:
                _follow(sampler, interval, None, screen.show, lambda _: None)
        _follow(sampler, interval, count, lambda _, seconds: time.sleep(seconds), print_sample)
        sys.exit(0 if sampler.latest.status else FINDING)


def _follow(
    sampler: commands.top.Sampler,
    interval: int,
    count: int | None,
    wait: Callable[[commands.top.Sample, float], None],
    report: Callable[[commands.top.Sample], None],
) -> None:
    """Reading large tables takes a CPU and a lock, so it rests at least as long as it reads."""
    spent = 0.0
    for _ in repeat(None) if count is None else range(count):
        wait(sampler.latest, max(interval / SECOND - spent, spent))
        started = time.monotonic()
        sample = sampler.take()
        spent = time.monotonic() - started
        report(sample)
