"""What `apply`, `rollback` and `run` say about a change."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from xdpp import commands
from xdpp.cli.diff_text import Terminal, render
from xdpp.cli.output import note, say, wants_json, warn
from xdpp.commands.results import Listener
from xdpp.model.difference import DiffResult
from xdpp.model.units import DURATIONS, SECOND, format_quantity

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.protocols import Request


class _Printer(Listener):
    def __init__(self) -> None:
        self.diffs: list[dict[str, Any]] = []

    def caution(self, message: str, fix: str = "") -> None:
        warn(f"{message}\n  hint: {fix}" if fix else message)

    def difference(self, interfaces: list[str], result: DiffResult) -> None:
        self.diffs.append({"interfaces": interfaces, **asdict(result)})
        if not wants_json():
            say(f"Against what is live on {', '.join(interfaces)}:")
            click.echo(f"{render(result, Terminal())}\n")


def install(request: "Request", **caution: bool) -> dict[str, Any]:
    """Returns the JSON report."""
    printer, name, trial = _Printer(), request.build.manifest.name, request.trial
    done = commands.apply.install(request, printer, **caution)
    report = {"build": request.build.id, "changed": not done.engine, "diff": printer.diffs}
    for text in done.warnings:
        warn(text)
    if done.engine:
        _tell(f"the kernel accepts {name}, in {done.engine}; nothing was changed")
        return report | {"engine": done.engine}
    for each in done.attachments:
        _tell(f"{each.interface}: {name} is on, in {each.mode} mode ({each.reason})")
    if trial:
        wait = format_quantity(trial.duration, DURATIONS)
        note(f"this is undone in {wait}, unless you run `xdpp confirm`; use a new connection")
    return report | {
        "mode": done.attachments[0].mode,
        "interfaces": [asdict(each) for each in done.attachments],
        "confirm_within": trial and trial.duration / SECOND,
    }


def end_trial(
    names: list[str], fallback: "Request | None", *, force: bool, dry_run: bool, no_diff: bool
) -> dict[str, Any]:
    """Returns the JSON report."""
    commands.apply.end_trial(names, fallback, _Printer(), force=force, dry_run=dry_run)
    if dry_run:
        _tell(f"{', '.join(names)}: the trial would end; nothing was changed")
        return {"build": fallback and fallback.build.id, "changed": False}
    after = [commands.status.read(name) for name in names]
    for name, status in zip(names, after, strict=True):
        back = f"{status.policy} (build {status.build})" if status else "no policy"
        _tell(f"{name}: back to {back}")
    return {"build": after[0] and after[0].build, "changed": True}


def _tell(text: str) -> None:
    if not wants_json():
        say(text)
