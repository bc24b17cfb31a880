"""`xdpp status`."""

import sys
import time
from dataclasses import asdict, astuple

import click

from xdpp import commands
from xdpp.cli.arguments import interface_option
from xdpp.cli.output import FINDING, format_option, note, print_error, print_json, print_table, say
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.forwarding_status import ForwardingStatus
from xdpp.runtime.datapaths.results import Status


@click.command()
@interface_option
@format_option()
def status(name: str, form: str) -> None:
    """Show the running policy and its counters. Exits 1 if there is none.

    \b
    xdpp status --dev eth0
    xdpp status --dev eth0 --format json
    """
    found = commands.status.read(name)
    record = commands.status.read_history(name)
    if record.lapsed:
        note(
            f"{record.lapsed.policy} (build {record.lapsed.build}) was not confirmed, and is undone"
        )
    if record.intent:
        note(f"a change to {name} is under way; if its command was killed, run `xdpp restore`")
    if found is None:
        lost = record.confirmed
        if form == "json":
            missing = lost and {"policy": lost.policy, "build": lost.build}
            print_json({"interface": name, "mode": None, "rules": [], "missing": missing})
        if lost:
            message = f"{name} is unfiltered: {lost.policy} (build {lost.build}) is gone from it"
            causes = "a reboot, a new interface or another tool removed it"
            print_error(XdppError(message, f"{causes}; run `xdpp restore --dev {name}`"))
        else:
            note(f"{name} has no xdpp policy")
        sys.exit(FINDING)
    if form == "json":
        print_json(asdict(found))
    else:
        _print_status(found)


def _print_status(found: Status) -> None:
    since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(found.applied_at))
    say(
        f"{found.interface}: {found.policy} (build {found.build}), {found.mode} mode, since {since}"
    )
    if found.confirm_within is not None:
        say(f"on trial: it is undone in {found.confirm_within:.0f}s, unless you run `xdpp confirm`")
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
        lost = [c for c in ("evictions", "refusals") if any(getattr(s, c) for s in found.sets)]
        columns = ["entries", "size", *lost]
        rows = ([s.name, *(getattr(s, c) for c in columns)] for s in found.sets)
        print_table(["set", *columns], rows)
    if found.syncookies:
        say("")
        for rule, mode in found.syncookies.modes.items():
            say(f"SYN cookies for {rule}: {mode}")
        for port, count in found.syncookies.sent.items():
            say(f"cookies sent for port {port}: {count:,}")
    if held := found.exchanges:
        say("")
        print_table(["exchanges held", "size", "evictions"], [astuple(held)])
    if found.synproxy:
        say("")
        print_table(["handshakes answered", "completed", "refused"], [astuple(found.synproxy)])
    if found.forwarding:
        _print_forwarding(found.forwarding)


def _print_forwarding(found: ForwardingStatus) -> None:
    if found.untraced:
        say("")
        say(f"CPU queues and devices are not counted: cannot trace, since {found.untraced}")
    if found.cpus and not found.untraced:
        say("")
        print_table(["cpu", "queue", "enqueued", "dropped", "processed"], map(astuple, found.cpus))
    if found.devices and not found.untraced:
        say("")
        print_table(["device", "sent", "failed"], map(astuple, found.devices))
    for pool in found.pools:
        say("")
        print_table(
            [f"{pool.name}, IPv{pool.family}", "state", "packets", "failed", "connections"],
            ((b.address, b.state, b.packets, b.failed, b.connections or 0) for b in pool.backends),
        )
        if pool.no_backend:
            say(f"dropped while every backend was out: {pool.no_backend:,}")
        if pool.too_big:
            say(
                f"too big for the path: {pool.too_big:,}; ICMP errors sent: {pool.too_big_errors:,}"
            )
        if pool.untracked:
            say(f"sent on, but with no room to remember their connection: {pool.untracked:,}")
