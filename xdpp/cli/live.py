"""The commands that put a policy on an interface, and take it off."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.arguments import (
    any_interfaces_option,
    duration_option,
    interfaces_option,
    mode_options,
)
from xdpp.cli.install import end_trial, install
from xdpp.cli.output import FINDING, format_option, print_error, print_json, say, warn
from xdpp.cli.review import load
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.results import NotConfirmed

force_option = click.option("--force", is_flag=True, help="Even if it cuts off this SSH session.")


def _caution_options(command: Callable[..., None]) -> Callable[..., None]:
    undo = "Undo the change after this long, unless `xdpp confirm` follows."
    for option in (
        click.option("--no-diff", is_flag=True, help="Skip the diff against what is live."),
        click.option("--dry-run", is_flag=True, help="Check everything, and change nothing."),
        force_option,
        duration_option("--confirm", help=undo),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("policy", metavar="POLICY|DIR", type=click.Path())
@interfaces_option
@mode_options
@_caution_options
@format_option()
def apply(
    policy: str,
    names: tuple[str, ...],
    mode: str,
    allow_approximate: bool,
    confirm: int | None,
    form: str,
    **caution: bool,
) -> None:
    """Install a policy or a build, or replace the running one with no gap.

    It stays on after xdpp exits. Interfaces named together share counters, meters and sets.

    \b
    xdpp apply edge.xdpp --dev eth0 --dry-run
    xdpp apply edge.xdpp --dev eth0 --confirm 60s
    xdpp apply build/edge --dev eth0 --dev eth1 --mode native
    """
    request = commands.apply.prepare(policy, names, mode, allow_approximate, confirm, load)
    report = install(request, **caution)
    if form == "json":
        print_json(report)


@click.command()
@any_interfaces_option
@format_option()
def confirm(names: tuple[str, ...], form: str) -> None:
    """Keep the policy of `apply --confirm`. Exits 1 if its time has run out.

    Run it over a new connection, which shows that you can still log in.

    \b
    xdpp confirm
    xdpp confirm --dev eth0
    """
    try:
        confirmed, lapsed = commands.lifecycle.confirm(names)
    except NotConfirmed as failure:
        print_error(failure)
        if form == "json":
            print_json({"confirmed": failure.confirmed, "lapsed": failure.lapsed})
        sys.exit(FINDING)
    if lapsed:
        warn(f"the change to {', '.join(lapsed)} was not confirmed in time, and is undone")
    for name in commands.lifecycle.on_trial() if names and not confirmed else ():
        warn(f"{name} is still on trial")
    if form == "json":
        print_json({"confirmed": confirmed, "lapsed": lapsed})
    else:
        say(f"{', '.join(confirmed)}: confirmed" if confirmed else "nothing awaits confirmation")


@click.command()
@any_interfaces_option
@_caution_options
@format_option()
def rollback(names: tuple[str, ...], confirm: int | None, form: str, **caution: bool) -> None:
    """Return to the previous confirmed build, or end the trial of an unconfirmed one.

    \b
    xdpp rollback --dev eth0
    xdpp rollback --dev eth0 --dry-run
    """
    request, on_trial = commands.apply.prepare_rollback(names, confirm, dry_run=caution["dry_run"])
    if request and not on_trial:
        report = install(request, **caution)
    else:
        report = end_trial(on_trial, request, **caution)
    if form == "json":
        print_json(report)


@click.command()
@any_interfaces_option
@format_option()
def restore(names: tuple[str, ...], form: str) -> None:
    """Put back the last confirmed build and the operator's set entries, as after a reboot.

    It needs no compiler and no network, and leaves a running policy alone while it fits the host.

    \b
    xdpp restore
    xdpp restore --dev eth0
    """
    results = commands.lifecycle.restore(names)
    for each in results:
        if each.failure:
            print_error(XdppError(f"{each.interface}: {each.failure.message}", each.failure.hint))
        for text in each.warnings:
            warn(text)
        if form == "text" and not each.failure:
            how = f"back on, in {each.attachment.mode} mode" if each.attachment else "on already"
            say(f"{each.interface}: {each.policy} is {how}")
    if form == "json":
        rows = [
            asdict(each) | {"failure": each.failure and each.failure.message} for each in results
        ]
        print_json({"interfaces": rows})
    elif not results:
        say("there is nothing to restore")
    if any(each.failure for each in results):
        sys.exit(FINDING)


@click.command()
@interfaces_option
@format_option()
def detach(names: tuple[str, ...], form: str) -> None:
    """Remove the policy, with its counters, meters and sets. It stays off after a reboot.

    \b
    xdpp detach --dev eth0
    """
    known = commands.lifecycle.recorded_names(names)
    detached = commands.lifecycle.detach(known, warn)
    if form == "json":
        print_json({"detached": detached})
        return
    for name in known:
        say(f"{name}: {'detached' if name in detached else 'had no policy'}")
