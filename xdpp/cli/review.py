"""The commands that work on a policy file."""

from __future__ import annotations

import json
import sys
from collections import Counter
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.arguments import parse_items
from xdpp.cli.output import (
    format_option,
    note,
    print_diagnostics,
    print_json,
    print_table,
    say,
    warn,
)
from xdpp.cli.progress import FilesWithProgress, with_progress
from xdpp.commands.results import ENGINES
from xdpp.common.wording import plural

_MOST_MISSES_SHOWN = 40


def load(path: str, *, run_tests: bool = True) -> commands.policy.Checked:
    read = commands.policy.checked if run_tests else commands.policy.read
    source = read(path, FilesWithProgress())
    print_diagnostics(source.warnings)
    return source


@click.command("compile")
@click.argument("policy", type=click.Path())
@click.option("-o", "--output", type=click.Path(), metavar="DIR", help="Write the build here.")
@click.option("--emit", type=click.Choice(["ir", "c"]), help="Print the optimized rules, or the C.")
@format_option()
def compile_command(policy: str, output: str | None, emit: str | None, form: str) -> None:
    """Turn a policy into a build directory, which `apply` can install with no compiler.

    \b
    xdpp compile edge.xdpp -o build/edge
    xdpp compile edge.xdpp --emit ir
    """
    if not (output or emit):
        raise click.UsageError("say where the build goes with -o DIR, or use --emit")
    source = load(policy)
    report: dict[str, object] = {"ok": True, "diagnostics": [w.to_json() for w in source.warnings]}
    program = commands.policy.program(source)
    if emit:
        report[emit] = commands.policy.listing(program, emit)
        if program.note and not output:
            warn(program.note)
        if form == "text":
            click.echo(report[emit], nl=False)
    if output:
        result, build = commands.policy.write_build(source, output, program)
        report |= {"directory": result.directory, "files": result.files, "summary": result.summary}
        report |= {"note": result.note, "iptables": [*map(asdict, build.manifest.iptables.rules)]}
        if result.note:
            warn(result.note)
        if form == "text":
            for heading, line in [("built", output), *commands.policy.describe(build)]:
                (note if emit else say)(f"{heading:9}{line}")
    if form == "json":
        print_json(report)


@click.command()
@click.argument("arguments", metavar='[POLICY] "PACKET"', nargs=-1, type=click.Path())
@click.option(
    "--dev", "name", metavar="IFACE", help="Use its live sets, and by default its policy."
)
@format_option()
def explain(arguments: tuple[str, ...], name: str | None, form: str) -> None:
    """Trace one packet through a policy, or through what is live.

    \b
    xdpp explain edge.xdpp "tcp 198.51.100.7:4000 > 203.0.113.1:22 syn"
    xdpp explain edge.xdpp "icmp6 2001:db8::7 > 2001:db8::1 type echo-request"
    xdpp explain --dev eth0 "udp 198.51.100.7:4000 > 203.0.113.1:53"
    """
    if len(arguments) not in ((1, 2) if name else (2,)):
        raise click.UsageError("give a policy, or `--dev IFACE`, and one packet in quotes")
    policy = load(arguments[0], run_tests=False).policy if arguments[1:] else None
    policy, sets = commands.explain.live_state(name, policy) if name else (policy, {})
    assert policy
    result = commands.explain.explain(policy, arguments[-1], sets)
    if form == "json":
        print_json(asdict(result))
        return
    say(result.packet)
    misses = sum(step.result == "no match" for step in result.trace)
    if misses > _MOST_MISSES_SHOWN:
        say(f"  {misses:,} rules do not match")
    for step in result.trace:
        if step.result != "no match" or misses <= _MOST_MISSES_SHOWN:
            say(f"  {step.result + ':':10} {step.text}  ({step.place or 'built in'})")
        for reason in step.because:
            say(f"  {'':10} {reason}")
    say(f"=> {result.verdict} by {result.rule}")
    if name and (unknown := commands.explain.reached_meters(policy, result)):
        note(f"meters are taken as empty, so {', '.join(unknown)} may differ live; see `xdpp top`")


@click.command()
@click.argument("policy", type=click.Path())
@click.argument("set_name", metavar="SET")
@format_option()
def expand(policy: str, set_name: str, form: str) -> None:
    """Print a set as the fewest prefixes, one a line.

    \b
    xdpp expand edge.xdpp blocked
    """
    items = commands.policy.expand(load(policy, run_tests=False).policy, set_name)
    if form == "json":
        print_json({"set": set_name, "prefixes": list(items)})
    else:
        sys.stdout.writelines(f"{item}\n" for item in items)
        sys.stdout.flush()  # while click can still end quietly on a closed pipe


@click.command()
@click.argument("policy", type=click.Path())
@click.argument("capture", type=click.Path(allow_dash=True))
@click.option("--engine", type=click.Choice(ENGINES), default="reference")
@click.option("--to", metavar="PREFIX", multiple=True, help="Keep only the packets sent to it.")
@format_option("jsonl")
def replay(policy: str, capture: str, engine: str, to: tuple[str, ...], form: str) -> None:
    """Run a capture through a policy, on the capture's own clock. Nothing is sent.

    \b
    xdpp replay edge.xdpp attack.pcap --to 203.0.113.1
    sudo xdpp replay edge.xdpp attack.pcap --engine xdp --format jsonl
    """
    received_by = parse_items(to)
    rules = load(policy, run_tests=False).policy
    verdicts: Counter[str] = Counter()
    with commands.replay.open_capture(capture) as stream, with_progress(stream, capture) as watched:
        run = commands.replay.Replay(rules, engine, received_by)
        for result in run.frames(watched):
            verdicts[result.verdict] += 1
            if form == "jsonl":
                sys.stdout.write(json.dumps(vars(result)) + "\n")
    sys.stdout.flush()
    for warning in run.warnings:
        warn(warning)

    rows = run.counts()
    if form == "json":
        table = [dict(zip(("name", "verdict", "packets", "bytes"), r, strict=True)) for r in rows]
        totals = {"frames": verdicts.total(), "truncated": run.truncated, "skipped": run.skipped}
        print_json({"engine": engine, **totals, "verdicts": verdicts, "rules": table})
    elif form == "text":
        print_table(("rule", "verdict", "packets", "bytes"), rows)
        parts = [f"{count:,} {verdict}" for verdict, count in sorted(verdicts.items())]
        skipped = f"; {run.skipped:,} more went elsewhere" * bool(run.skipped)
        say("")
        say(f"{plural(verdicts.total(), 'frame')}: {', '.join(parts) or 'none'}{skipped}")
