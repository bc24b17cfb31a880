"""`xdpp set`: edits a dynamic set of the running policy."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TypeVar

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, interface_option, parse_items
from xdpp.cli.output import format_option, note, print_diagnostics, print_json, say, warn
from xdpp.cli.progress import FilesWithProgress
from xdpp.common.errors import XdppError
from xdpp.common.wording import plural
from xdpp.model.prefix import Prefix
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.sets import Durations, DynamicSet

_Items = tuple[str, ...]
_Result = TypeVar("_Result")

_set_argument = click.argument("set_name", metavar="NAME")
_for_option = duration_option("--for", "duration", help="Expire after this long.")


@click.group("set")
def set_group() -> None:
    """Edit a dynamic set of the running policy. An item is an address, a prefix or a range.

    \b
    xdpp set add offenders 198.51.100.7 2001:db8:bad::/48 --dev eth0 --for 1h
    xdpp set replace feed --from feed.txt --dev eth0
    """


def _with_items(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        format_option(),
        click.option("--from", "path", type=click.Path(), help="Read items from a list file."),
        interface_option,
        click.argument("items", metavar="[ITEM]...", nargs=-1),
        _set_argument,
    ):
        command = decorate(command)
    return command


@set_group.command()
@_with_items
@_for_option
def add(
    set_name: str, items: _Items, name: str, duration: int | None, path: str | None, form: str
) -> None:
    """Add items. One that is there already keeps the later expiry.

    \b
    xdpp set add offenders 198.51.100.7 --for 1h --dev eth0
    """
    prefixes = _prefixes(items, path, duration)
    _edit(name, set_name, lambda members: members.add_for(prefixes))
    _report(set_name, "added", len(prefixes), form)


@set_group.command("del")
@_with_items
def delete(set_name: str, items: _Items, name: str, path: str | None, form: str) -> None:
    """Delete exactly these entries. One that is not there is no error.

    \b
    xdpp set del offenders 198.51.100.7 --dev eth0
    """
    prefixes = _prefixes(items, path)
    deleted, remaining = _edit(name, set_name, lambda members: members.delete(prefixes))
    for prefix in islice(prefixes, 20):
        wider = (Prefix.around(prefix.family, prefix.address, n) for n in range(prefix.length))
        if cover := next((each for each in wider if each in remaining), None):
            note(f"{prefix} is still in the set, as part of {cover}")
    _report(set_name, "deleted", deleted, form)


@set_group.command()
@_with_items
@_for_option
@click.option("--min", "least", type=click.IntRange(1), default=1, help="Refuse a shorter list.")
def replace(
    set_name: str,
    items: _Items,
    name: str,
    duration: int | None,
    path: str | None,
    least: int,
    form: str,
) -> None:
    """Make these items the whole set. Whatever stays is never missing, even for a moment.

    \b
    xdpp set replace feed --from feed.txt --min 1000 --dev eth0
    """
    prefixes = _prefixes(items, path, duration)
    if len(prefixes) < least:
        message = f"there are only {len(prefixes):,} distinct entries, so nothing was changed"
        raise XdppError(message, "check that the list is whole, or lower `--min`")
    _edit(name, set_name, lambda members: members.replace(prefixes))
    _report(set_name, "holds", len(prefixes), form)


@set_group.command()
@_set_argument
@interface_option
@format_option()
def flush(set_name: str, name: str, form: str) -> None:
    """Delete every entry, bans included.

    \b
    xdpp set flush offenders --dev eth0
    """
    _edit(name, set_name, lambda members: members.replace({}))
    _report(set_name, "holds", 0, form)


@set_group.command("list")
@_set_argument
@interface_option
@format_option()
def list_entries(set_name: str, name: str, form: str) -> None:
    """Print the entries, as a list file that `--from` can read, expiries too.

    \b
    xdpp set list offenders --dev eth0
    """
    entries, size = commands.sets.entries(name, set_name)
    if form == "json":
        rows = [
            {
                "prefix": str(entry.prefix),
                "expires_in": entry.remaining and round(entry.remaining / SECOND, 3),
                "added_by": "operator" if entry.by_operator else "policy",
            }
            for entry in entries
        ]
        print_json({"set": set_name, "size": size, "entries": rows})
        return
    for prefix, remaining, by_operator in entries:
        notes = [] if remaining is None else [f"expires in {-(-remaining // SECOND)}s"]
        notes += [] if by_operator else ["added by the policy"]
        say(f"{prefix!s:24}# {', '.join(notes)}" if notes else str(prefix))


def _edit(interface: str, name: str, edit: Callable[[DynamicSet], _Result]) -> _Result:
    result, warnings = commands.sets.edit(interface, name, edit)
    for text in warnings:
        warn(f"the change is made, but {text}")
    return result


def _prefixes(items: _Items, path: str | None, duration: int | None = None) -> Durations:
    """Without `duration`, an entry of a list that `set list` wrote keeps its own."""
    if not items and path is None:
        raise click.UsageError("name some items, or a list file with --from")
    named = (prefix for item in parse_items(items) for prefix in item.prefixes())
    listed, warnings = ({}, ()) if path is None else commands.lists.read(path, FilesWithProgress())
    print_diagnostics(warnings)
    read = {prefix: duration or stated for prefix, stated in listed.items()}
    return read | dict.fromkeys(named, duration)


def _report(set_name: str, verb: str, count: int, form: str) -> None:
    if form == "json":
        print_json({"set": set_name, verb: count})
    else:
        say(f"{set_name}: {verb} {plural(count, 'entry', 'entries')}")
