"""What `apply`, `rollback` and `run` do with a build, and say about it."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

import click

from xdpp import api
from xdpp.cli.output import note, plural, say, wants_json, warn
from xdpp.commands.apply import checks
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.units import DURATIONS, SECOND, format_quantity
from xdpp.runtime.datapaths.results import Status
from xdpp.runtime.lifecycle import changes, modes
from xdpp.runtime.lifecycle.modes import Request


def install(
    request: Request, *, force: bool, dry_run: bool = False, no_diff: bool = False
) -> dict[str, Any]:
    """Returns the JSON report."""
    build, trial = request.build, request.trial
    with kernel_errors("apply the policy"):
        findings = checks.check_host(request)
        for finding in findings:
            warn(f"{finding.message}\n  hint: {finding.fix}")
        before = _statuses(request)
        report = {"build": build.id, "changed": not dry_run}
        report |= {"diff": [] if no_diff else _show_differences(request, before)}
        if lockout := checks.check_access(request, force=force):
            warn(lockout)
        if build.manifest["note"]:
            warn(build.manifest["note"])
        if dry_run:
            _warn_of_lost_sets(request, before, "would go")
            engine = modes.rehearse(request)
            _tell(f"the kernel accepts {build.manifest['name']}, in {engine}; nothing was changed")
            return report | {"engine": engine}
        attachments = changes.apply(request)
        for finding in checks.check_backends(request):
            warn(f"{finding.message}\n  hint: {finding.fix}")
    _warn_of_lost_sets(request, before, "will go once this is confirmed" if trial else "is gone")
    for text in dict.fromkeys(text for each in attachments for text in each.differences):
        if not text.startswith(tuple(finding.message for finding in findings)):
            warn(text)
    for each in attachments:
        _tell(
            f"{each.interface}: {build.manifest['name']} is on, in {each.mode} mode ({each.reason})"
        )
    if trial:
        wait = format_quantity(trial.duration, DURATIONS)
        note(f"this is undone in {wait}, unless you run `xdpp confirm`; use a new connection")
    return report | {
        "mode": attachments[0].mode,
        "interfaces": [asdict(each) for each in attachments],
        "confirm_within": trial and trial.duration / SECOND,
    }


def end_trial(
    names: list[str], fallback: Request | None, *, force: bool, dry_run: bool, no_diff: bool
) -> dict[str, Any]:
    """Returns the JSON report."""
    if fallback and (lockout := checks.check_access(fallback, force=force)):
        warn(lockout)
    if dry_run:
        _tell(f"{', '.join(names)}: the trial would end; nothing was changed")
        return {"build": fallback and fallback.build.id, "changed": False}
    changes.end_trials(names, keep=False)
    after = [api.status(name) for name in names]
    for name, status in zip(names, after, strict=True):
        back = f"{status.policy} (build {status.build})" if status else "no policy"
        _tell(f"{name}: back to {back}")
    return {"build": after[0] and after[0].build, "changed": True}


def _statuses(request: Request) -> list[Status]:
    found = []
    for interface in request.interfaces:
        with suppress(XdppError):  # `apply` can replace what `status` cannot read
            found.append(api.status(interface.name))
    return list(filter(None, found))


def _show_differences(request: Request, before: list[Status]) -> list[dict[str, Any]]:
    from xdpp.cli.diff_text import Terminal, render

    reports = []
    try:
        for names, result in checks.differences(request, {s.interface: s.build for s in before}):
            reports.append({"interfaces": names, **asdict(result)})
            if not wants_json():
                say(f"Against what is live on {', '.join(names)}:")
                click.echo(f"{render(result, Terminal())}\n")
    except XdppError as failure:
        warn(f"there is no diff against what is live, because {failure.message}")
    return reports


def _warn_of_lost_sets(request: Request, before: list[Status], fate: str) -> None:
    held = {each.name: each.entries for status in before for each in status.sets if each.entries}
    for name in (name for name in held if name not in request.build.set_names):
        entries = plural(held[name], "entry", "entries")
        warn(f"the set `{name}` {fate}, with its {entries}; `rollback` brings back only your own")


def _tell(text: str) -> None:
    if not wants_json():
        say(text)
