"""`xdpp prove`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option
from xdpp.cli.output import FAILURE, FINDING, format_option, note, print_json, say, warn
from xdpp.cli.review import load

_QUIET_SECONDS, _REPEAT_SECONDS = 5, 60


@click.command()
@click.argument("policy", metavar="POLICY|DIR", type=click.Path())
@duration_option("--timeout", "duration", default="10m", help="Give up after this long (10m).")
@click.option(
    "--memory",
    type=click.IntRange(200, 10**9),
    default=4000,
    metavar="MB",
    help="Or at this size (4000).",
)
@format_option()
def prove(policy: str, duration: int, memory: int, form: str) -> None:
    """Prove that the bytecode of a build does what its policy says, for every frame.

    It needs no root and no kernel. Exit 1 shows a frame that differs, and 2 is undecided.

    \b
    xdpp prove edge.xdpp
    xdpp prove build/edge --timeout 30m
    """
    commands.prove.require_solver()
    if os.path.isdir(policy):
        build = commands.prove.read_build(policy)
    else:
        build = commands.apply.build_at(policy, "auto", load)
    for name in build.changed:
        warn(f"{os.path.join(policy, name)} does not match the manifest, so `apply` will refuse it")
    answer = commands.prove.prove(build, duration, memory * 10**6, _progress())
    assumed, left_out = commands.prove.ASSUMED, commands.prove.LEFT_OUT
    if form == "json":
        print_json({**asdict(answer), "build": build.id, "assumed": assumed, "left_out": left_out})
    elif answer.counterexample:
        _print_counterexample(answer.counterexample)
    elif answer.proved:
        say(f"proved: build {build.id} decides every frame as its policy allows")
        for heading, lines in (("assumed", assumed), ("left out", left_out)):
            for line in lines:
                say(f"  {heading}: {line}")
    else:
        say(f"undecided: {answer.reason}")
    sys.exit({True: 0, False: FINDING, None: FAILURE}[answer.proved])


def _progress() -> Callable[[str], None]:
    start = last = time.monotonic()
    shown = ""

    def show(part: str) -> None:
        nonlocal last, shown
        now = time.monotonic()
        if now - last > (_REPEAT_SECONDS if part == shown else _QUIET_SECONDS):
            note(f"{now - start:4.0f} s: {part}")
            last, shown = now, part

    return show


def _print_counterexample(found: commands.prove.Counterexample) -> None:
    def words(outcome: commands.prove.Outcome) -> str:
        return f"{outcome.verdict} by {outcome.rule or 'no rule'}"

    say("differs: the bytecode does not do what the policy says")
    say(f"  packet:    {found.packet}")
    say(f"  frame:     {found.frame}")
    if 2 * found.first_buffer < len(found.frame):
        say(f"  when:      its first buffer ends after {found.first_buffer} bytes")
    say(f"  bytecode:  {words(found.program)}")
    say(f"  reference: {', or '.join(map(words, found.reference))}")
