"""The commands that put a policy on an interface, look at it, and take it off."""

import sys
import time
from dataclasses import asdict
from pathlib import Path

import click

from xdpp import api
from xdpp.cli.arguments import interface_option, interfaces_option
from xdpp.cli.output import FINDING, format_option, note, print_json, print_table, say, warn
from xdpp.cli.review import load
from xdpp.runtime.results import Status


@click.command()
@click.argument("policy", metavar="POLICY|DIR", type=click.Path())
@interfaces_option
@click.option(
    "--mode",
    type=click.Choice(api.MODES),
    default="auto",
    help="auto tries native, generic, then iptables.",
)
@click.option(
    "--allow-approximate",
    is_flag=True,
    help="Let auto fall back to iptables rules that are not exact.",
)
@format_option()
def apply(
    policy: str, names: tuple[str, ...], mode: api.Mode, allow_approximate: bool, form: str
) -> None:
    """Install a policy or a build, or replace the running one with no gap.

    It stays on after xdpp exits. Interfaces named together share counters, meters and sets.
    """
    from xdpp.runtime.build import Build

    interfaces = api.find_interfaces(names)
    is_build = Path(policy).is_dir()
    build = Build.read(Path(policy)) if is_build else api.build_for(load(policy), mode)
    attachments = api.apply_build(build, interfaces, mode, allow_approximate)
    for difference in dict.fromkeys(d for each in attachments for d in each.differences):
        warn(difference)
    if form == "json":
        each = [asdict(attachment) for attachment in attachments]
        print_json({"build": build.id, "mode": attachments[0].mode, "interfaces": each})
        return
    for done in attachments:
        say(
            f"{done.interface}: {build.manifest['name']} is on, in {done.mode} mode ({done.reason})"
        )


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
