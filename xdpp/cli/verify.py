"""`xdpp verify`."""

from __future__ import annotations

import secrets
import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.output import FAILURE, FINDING, format_option, note, print_json, say
from xdpp.cli.progress import shares_bar
from xdpp.cli.review import load
from xdpp.common.wording import plural
from xdpp.model.units import SECOND, parse_quantity, parse_time

_ENGINES = ("optimizer", "xdp", "iptables")
_MOST_NAMED = 20


@click.command()
@click.argument("policy", type=click.Path())
@click.option(
    "--engine", "chosen", type=click.Choice(_ENGINES), multiple=True, help="Only this one."
)
@click.option("--seed", type=click.IntRange(0), help="Repeat an earlier run.")
@click.option(
    "--budget", default="100", metavar="N|DURATION", help="Sequences to try (100), or a time."
)
@format_option()
def verify(policy: str, chosen: tuple[str, ...], seed: int | None, budget: str, form: str) -> None:
    """Test the compiled forms of a policy against the reference, on packets made for its rules.

    The kernel's forms need root, and run in namespaces of their own.

    \b
    sudo xdpp verify edge.xdpp
    sudo xdpp verify edge.xdpp --seed 7 --budget 5m
    """
    duration = parse_time(budget)
    sequences = parse_quantity(f"{budget}n", {"n": 1})
    if not (duration or sequences):
        raise click.BadParameter(
            "write a number of sequences, or a time such as 30s", param_hint="--budget"
        )
    seed = secrets.randbelow(10**6) if seed is None else seed
    program = commands.policy.program(load(policy))
    engines = list(dict.fromkeys(chosen or _ENGINES))
    with shares_bar() as progress:
        spend = commands.verify.Budget(sequences, duration and duration / SECOND)
        reports = commands.verify.verify(program, engines, seed, spend, progress)

    results = {report.name: report.result for report in reports}
    ran = {name for name, result in results.items() if result != "not run"}
    is_complete = ran >= set(chosen) if chosen else bool(ran - {"optimizer"})
    agrees = "disagrees" not in results.values()
    if form == "json":
        print_json({"ok": agrees and is_complete, "seed": seed, "engines": [*map(asdict, reports)]})
    else:
        for report in reports:
            _print_report(report)
        say(f"seed {seed}")
    if not is_complete:
        why = "an engine that you named could not run" if chosen else "no kernel engine could run"
        note(f"not verified: {why}")
    sys.exit(FINDING if not agrees else 0 if is_complete else FAILURE)


def _print_report(report: commands.verify.EngineReport) -> None:
    if report.reason:
        say(f"{report.name}: not run: {report.reason}")
    elif report.test:
        say(
            f"{report.name}: DISAGREES: expected {report.expected}, got {report.got}, at the end of"
        )
        click.echo(report.test)
    else:
        total = len(report.exercised) + len(report.not_exercised)
        fired = f"{len(report.exercised):,} of {plural(total, 'rule')}"
        say(f"{report.name}: agrees on {plural(report.packets, 'packet')}, which fired {fired}")
        for label, names in (("fired", report.exercised), ("never fired", report.not_exercised)):
            more = f", and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            if names:
                say(f"  {label}: {', '.join(names[:_MOST_NAMED])}{more}")
        if report.never_arrived:
            say(f"  {plural(report.never_arrived, 'more frame')} never reached the raw table")
        if report.known_differences:
            say(f"  {plural(report.known_differences, 'difference')} of a kind that is documented")
