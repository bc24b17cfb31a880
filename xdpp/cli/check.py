"""`xdpp check`."""

import sys
from dataclasses import asdict

import click

from xdpp.cli.output import FINDING, format_option, plural, print_json, say
from xdpp.cli.review import load


@click.command()
@click.argument("policy", type=click.Path())
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@format_option()
def check(policy: str, strict: bool, form: str) -> None:
    """Find errors in a policy, and run its tests."""
    from xdpp import policies

    result = policies.report(load(policy))
    is_ok = not (strict and result.warnings)
    if form == "json":
        report = asdict(result) | {"diagnostics": [each.to_json() for each in result.warnings]}
        del report["warnings"]
        print_json({"ok": is_ok, **report})
    else:
        for each in result.lists:
            say(f"{each.path}: {plural(each.entries, 'entry', 'entries')}, read as {each.shape}")
        counts = [plural(result.rules, "rule"), f"{plural(result.tests, 'test')} passed"]
        counts += [plural(len(result.warnings), "warning")] * bool(result.warnings)
        say(f"{policy}: {'ok' if is_ok else 'fails --strict'} ({', '.join(counts)})")
    sys.exit(0 if is_ok else FINDING)
