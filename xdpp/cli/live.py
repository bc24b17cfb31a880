"""The commands that put a policy on an interface, look at it, and take it off."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from xdpp import api
from xdpp.cli.arguments import interface_option, interfaces_option, mode_options
from xdpp.cli.output import (
    FINDING,
    format_option,
    note,
    plural,
    print_json,
    print_table,
    say,
    wants_json,
    warn,
)
from xdpp.cli.review import load
from xdpp.errors import XdppError
from xdpp.runtime.build import Build
from xdpp.runtime.results import Attachment, Status


@click.command()
@click.argument("policy", metavar="POLICY|DIR", type=click.Path())
@interfaces_option
@mode_options
@format_option()
def apply(
    policy: str, names: tuple[str, ...], mode: api.Mode, allow_approximate: bool, form: str
) -> None:
    """Install a policy or a build, or replace the running one with no gap.

    It stays on after xdpp exits. Interfaces named together share counters, meters and sets.
    """
    api.find_interfaces(names)  # before a long compile
    is_build = Path(policy).is_dir()
    build = Build.read(Path(policy)) if is_build else api.build_for(load(policy), mode)
    attachments = install(build, names, mode, allow_approximate)
    if form == "json":
        each = [asdict(attachment) for attachment in attachments]
        print_json({"build": build.id, "mode": attachments[0].mode, "interfaces": each})


def install(
    build: Build, names: Sequence[str], mode: api.Mode, allow_approximate: bool
) -> list[Attachment]:
    """Applies a build, and says what happened."""
    held: dict[str, int] = {}
    for name in names:
        with suppress(XdppError):  # `apply` can replace what `status` cannot read
            before = api.status(name)
            held |= {each.name: each.entries for each in before.sets} if before else {}
    attachments = api.apply_build(build, api.find_interfaces(names), mode, allow_approximate)
    for layout in build.manifest["iptables"]["dynamic_sets"]:
        held.pop(layout["name"], None)
    warnings = [
        build.manifest["note"],
        *(text for each in attachments for text in each.differences),
    ]
    warnings += [
        f"the set `{name}` is gone, with its {plural(entries, 'entry', 'entries')}"
        for name, entries in held.items()
        if entries
    ]
    for text in filter(None, dict.fromkeys(warnings)):
        warn(text)
    for each in () if wants_json() else attachments:
        say(
            f"{each.interface}: {build.manifest['name']} is on, in {each.mode} mode ({each.reason})"
        )
    return attachments


@click.command()
@interface_option
@format_option()
def status(name: str, form: str) -> None:
    """Show the running policy and its counters. Exits 1 if there is none."""
    found = api.status(name)
    if found is None:
        if form == "json":
            print_json({"interface": name, "mode": None, "rules": []})
        note(f"{name} has no xdpp policy")
        sys.exit(FINDING)
    if form == "json":
        print_json(asdict(found))
    else:
        _print_status(found)


@click.command()
@interfaces_option
@format_option()
def detach(names: tuple[str, ...], form: str) -> None:
    """Remove the policy, with its counters, meters and sets."""
    detached = api.detach(names)
    if form == "json":
        print_json({"detached": detached})
        return
    for interface in api.find_interfaces(names):
        say(f"{interface.name}: {'detached' if interface.name in detached else 'had no policy'}")


def _print_status(found: Status) -> None:
    since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(found.applied_at))
    say(
        f"{found.interface}: {found.policy} (build {found.build}), {found.mode} mode, since {since}"
    )
    if found.shared_with:
        say(f"counted together with {', '.join(found.shared_with)}")
    say("")
    rare = ("evictions", "events_skipped", "events_lost")
    columns = ["packets", "bytes", *(c for c in rare if any(getattr(r, c) for r in found.rules))]
    print_table(
        ["rule", "verdict", *(column.replace("_", " ") for column in columns)],
        ([r.name, r.verdict or "count", *(getattr(r, c) for c in columns)] for r in found.rules),
    )
    if found.sets:
        say("")
        print_table(["set", "entries", "size"], ((s.name, s.entries, s.size) for s in found.sets))
    if found.syncookies:
        say("")
        for rule, mode in found.syncookies.modes.items():
            say(f"SYN cookies for {rule}: {mode}")
        for port, count in found.syncookies.sent.items():
            say(f"cookies sent for port {port}: {count:,}")


COMMANDS = (apply, status, detach)
