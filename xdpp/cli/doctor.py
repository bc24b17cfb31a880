"""`xdpp doctor`."""

from __future__ import annotations

import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from xdpp import api
from xdpp.cli.arguments import interfaces_option
from xdpp.cli.output import FINDING, format_option, plural, print_json, say
from xdpp.common.diagnostics import printable
from xdpp.common.errors import XdppError

if TYPE_CHECKING:
    from xdpp.runtime.doctor import Finding
    from xdpp.runtime.linux.interfaces import Interface

_COLOURS = {"ok": "green", "unknown": "cyan", "warning": "yellow", "error": "red"}


@click.command()
@click.argument("policy", metavar="[POLICY|DIR]", type=click.Path(), required=False)
@interfaces_option
@click.option("--mode", type=click.Choice(api.MODES), help="As for `apply`.")
@format_option()
def doctor(policy: str | None, names: tuple[str, ...], mode: str | None, form: str) -> None:
    """Check that this host can run a policy, or the one that it runs. Changes nothing.

    Exits 1 on a warning or an error. Without root, it says what it could not check.

    \b
    sudo xdpp doctor --dev eth0
    sudo xdpp doctor edge.xdpp --dev eth0 --mode native
    """
    interfaces = api.find_interfaces(names)
    if policy:
        findings = _for_policy(policy, interfaces, mode or "auto")
    else:
        findings = _for_running(interfaces, mode)
    is_ok = all(finding.level == "ok" for finding in findings)
    if form == "json":
        print_json({"ok": is_ok, "findings": [asdict(finding) for finding in findings]})
    else:
        _print(findings)
    sys.exit(0 if is_ok else FINDING)


def _for_policy(policy: str, interfaces: list[Interface], mode: str) -> list[Finding]:
    from xdpp.artifact.build import Build
    from xdpp.cli.review import load
    from xdpp.runtime.doctor import Finding, examine

    if Path(policy).is_dir():
        return examine(interfaces, Build.read(Path(policy)), mode, compiles=False)
    read, failures = cache(load), []
    read(policy)  # a policy that cannot be read is no finding
    try:
        build = api.build_at(policy, cast(api.Mode, mode), read)
    except XdppError as failure:  # a clang that is missing or unfit is one
        failures.append(Finding.of("clang", "error", failure))
        build = api.build_at(policy, "iptables", read)
    findings = examine(interfaces, build, mode, compiles=True)
    return failures + [each for each in findings if not (failures and each.check == "clang")]


def _for_running(interfaces: list[Interface], mode: str | None) -> list[Finding]:
    from xdpp.runtime.doctor import examine
    from xdpp.runtime.doctor.running import running_builds

    groups, findings = running_builds(interfaces)
    for group in groups:
        chosen = mode or group.mode
        for each in examine(group.interfaces, group.build, chosen, compiles=not group.build):
            if each.check == "clang" and each.level == "error":  # a ready build would need none
                each = replace(each, level="warning")
            findings.append(each)
    return list(dict.fromkeys(findings))


def _print(findings: list[Finding]) -> None:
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
