"""`xdpp check`."""

from __future__ import annotations

import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.github import annotation
from xdpp.cli.output import FINDING, format_option, print_diagnostics, print_json, say
from xdpp.cli.progress import FilesWithProgress
from xdpp.commands.results import CheckResult
from xdpp.common.diagnostics import PolicyError
from xdpp.common.wording import plural


@click.command()
@click.argument("paths", metavar="POLICY...", nargs=-1, required=True, type=click.Path())
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@format_option("github")
def check(paths: tuple[str, ...], strict: bool, form: str) -> None:
    """Find errors in a policy, run its tests and prove its assertions.

    `--format github` prints annotations for GitHub Actions.

    \b
    xdpp check edge.xdpp
    xdpp check edge.xdpp dns.xdpp --strict
    """
    if form == "json" and len(paths) > 1:
        raise click.UsageError("--format json takes one policy")
    results = [_check(path, strict, form) for path in paths]
    sys.exit(0 if all(results) else FINDING)


def _check(path: str, strict: bool, form: str) -> bool:
    try:
        result = commands.policy.report(commands.policy.checked(path, FilesWithProgress()))
        found = result.warnings
    except PolicyError as failure:
        result, found = None, failure.diagnostics
    is_ok = result is not None and not (strict and found)
    notes = result.notes if result else ()
    if form == "github":
        for each in (*found, *notes):
            click.echo(annotation(each))
        return is_ok
    print_diagnostics((*found, *notes))
    if form == "json":
        report = {**asdict(result), "notes": [each.to_json() for each in notes]} if result else {}
        report.pop("warnings", None)
        print_json({"ok": is_ok, **report, "diagnostics": [each.to_json() for each in found]})
    elif result:
        _print_summary(path, result, is_ok)
    return is_ok


def _print_summary(path: str, result: CheckResult, is_ok: bool) -> None:
    for each in result.lists:
        say(f"{each.path}: {plural(each.entries, 'entry', 'entries')}, read as {each.shape}")
    counts = [plural(result.rules, "rule"), f"{plural(result.tests, 'test')} passed"]
    counts += [f"{plural(result.assertions, 'assertion')} proved"] * bool(result.assertions)
    counts += [plural(len(result.warnings), "warning")] * bool(result.warnings)
    say(f"{path}: {'ok' if is_ok else 'fails --strict'} ({', '.join(counts)})")
