"""`xdpp doctor`."""

from __future__ import annotations

import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.arguments import interfaces_option
from xdpp.cli.output import FINDING, format_option, print_json, say
from xdpp.cli.review import load
from xdpp.common.wording import plural, printable
from xdpp.runtime.datapaths.results import MODES

_COLOURS = {"ok": "green", "unknown": "cyan", "warning": "yellow", "error": "red"}


@click.command()
@click.argument("policy", metavar="[POLICY|DIR]", type=click.Path(), required=False)
@interfaces_option
@click.option("--mode", type=click.Choice(MODES), help="As for `apply`.")
@format_option()
def doctor(policy: str | None, names: tuple[str, ...], mode: str | None, form: str) -> None:
    """Check that this host can run a policy, or the one that it runs. Changes nothing.

    Exits 1 on a warning or an error. Without root, it says what it could not check.

    \b
    sudo xdpp doctor --dev eth0
    sudo xdpp doctor edge.xdpp --dev eth0 --mode native
    """
    if policy:
        findings = commands.doctor.for_policy(policy, names, mode or "auto", load)
    else:
        findings = commands.doctor.for_running(names, mode)
    is_ok = all(finding.level == "ok" for finding in findings)
    if form == "json":
        print_json({"ok": is_ok, "findings": [asdict(finding) for finding in findings]})
    else:
        _print(findings)
    sys.exit(0 if is_ok else FINDING)


def _print(findings: list[commands.doctor.Finding]) -> None:
    width = max(len(finding.check) for finding in findings)
    labels = [finding.level if finding.checked else "unknown" for finding in findings]
    for label, finding in zip(labels, findings, strict=True):
        styled = click.style(f"{label:7}", fg=_COLOURS[label], bold=finding.level != "ok")
        click.echo(f"{styled}  {finding.check:{width}}  {printable(finding.message)}")
        if finding.fix:
            say(f"{'':{width + 9}}  fix: {finding.fix}")
    counts = [plural(labels.count(each), each) for each in ("error", "warning") if each in labels]
    unknown = [f"{labels.count('unknown')} not checked"] if "unknown" in labels else []
    say("")
    say(", ".join((counts or ["nothing is wrong"]) + unknown))
