"""`xdpp suggest`"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, BinaryIO

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, parse_items
from xdpp.cli.output import format_option, note, print_json, say, warn
from xdpp.cli.progress import with_progress
from xdpp.cli.review import load
from xdpp.common.wording import plural
from xdpp.model.printer import format_duration
from xdpp.model.units import SECOND

if TYPE_CHECKING:
    from xdpp.commands.suggest.report import Report

_USUAL_WATCH = 10 * SECOND
_ORDINARY = {
    "baseline": "the baseline",
    "calm part": "the traffic outside the attack's time",
    "rest": "the other traffic",
}


@click.command()
@click.argument("capture", required=False, type=click.Path(allow_dash=True))
@click.option("--dev", "name", metavar="IFACE", help="Sample this interface, with its live policy.")
@duration_option("--for", "duration", help="How long to sample; by default 10s.")
@click.option(
    "--baseline",
    metavar="CAPTURE",
    type=click.Path(allow_dash=True),
    help="Calm traffic, which the rules must spare.",
)
@click.option("--policy", type=click.Path(), help="Leave out what it drops, and fit rules to it.")
@click.option("--to", metavar="PREFIX", multiple=True, help="Keep only the packets sent to it.")
@format_option()
def suggest(
    capture: str | None,
    name: str | None,
    duration: int | None,
    baseline: str | None,
    policy: str | None,
    to: tuple[str, ...],
    form: str,
) -> None:
    """Propose rules against a flood, and measure them. Nothing is applied.

    \b
    xdpp suggest attack.pcap --baseline calm.pcap --policy edge.xdpp
    sudo xdpp suggest --dev eth0 --for 30s
    """
    if (capture is None) == (name is None):
        raise click.UsageError("give either a capture or `--dev IFACE`")
    if duration and name is None:
        raise click.UsageError("`--for` says how long to sample, so it needs `--dev IFACE`")
    if capture == baseline == "-":
        raise click.UsageError("only one capture can come from standard input")
    rules = load(policy, run_tests=False).policy if policy else None
    suggester = commands.suggest.Suggester(rules, parse_items(to))
    if name is not None:
        note(f"sampling {name} for {format_duration(duration or _USUAL_WATCH)}")
        suggester.watch(name, duration or _USUAL_WATCH)
    _feed(capture, suggester.read)
    _feed(baseline, suggester.read_baseline)
    report = suggester.report()
    for warning in report.warnings:
        warn(warning)
    if form == "json":
        print_json(asdict(report))
    else:
        for line in _lines(report):
            say(line)


def _feed(path: str | None, read: Callable[[BinaryIO], None]) -> None:
    if path is not None:
        with commands.replay.open_capture(path) as stream, with_progress(stream, path) as watched:
            read(watched)


def _lines(report: Report) -> Iterator[str]:
    """All but the rules are comments, so that the whole can be pasted."""

    def effect(attack: float, baseline: float | None) -> str:
        harm = (
            f", and {baseline:.2%} of {_ORDINARY[report.compared_with]}"
            if baseline is not None
            else ""
        )
        return f"{attack:.1%} of the attack{harm}."

    studied = plural(report.sampled, "incoming packet")
    if report.already_dropped >= 0.001:
        yield from _comment(f"The policy drops {report.already_dropped:.1%} already.")
        studied += " that it lets through"
    if not report.attack_share:
        yield from _comment(f"No flood stands out among {studied}.")
        return
    yield from _comment(f"Of {studied}, about {report.attack_share:.0%} are an attack.")
    for rule in report.rules:
        yield ""
        verb = "Answers" if ": syncookie" in rule.text.partition(" if ")[0] else "Stops"
        yield from _comment(f"{_sentence(rule.reason)} {verb} {effect(rule.attack, rule.baseline)}")
        for caution in rule.cautions:
            yield from _comment(_sentence(caution))
        if rule.before:
            yield from _comment(f"Put it just above `{rule.before}`, which lets the flood through.")
        for text in rule.breaks:
            yield from _comment(f'It breaks the assertion "{text}".')
        yield rule.text
    if len(report.rules) > 1:
        yield ""
        yield from _comment(f"Together: {effect(report.attack, report.baseline)}")


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")
