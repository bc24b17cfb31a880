"""The commands that put a policy on an interface, look at it, and take it off."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from xdpp import api
from xdpp.cli.arguments import interfaces_option, mode_options
from xdpp.cli.output import (
    format_option,
    plural,
    print_json,
    say,
    wants_json,
    warn,
)
from xdpp.cli.review import load
from xdpp.errors import XdppError
from xdpp.runtime.build import Build
from xdpp.runtime.results import Attachment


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


COMMANDS = (apply, detach)
