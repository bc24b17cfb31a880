"""`xdpp set`: edits a dynamic set of the running policy."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from xdpp import commands
from xdpp.cli import set_edits
from xdpp.cli.arguments import duration_option, interface_option, parse_items
from xdpp.cli.output import format_option, print_diagnostics, print_json, say
from xdpp.cli.progress import FilesWithProgress
from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.sets import Durations

if TYPE_CHECKING:
    from xdpp.cli import set_stream
else:
    set_stream = Lazy("xdpp.cli.set_stream")

_Items = tuple[str, ...]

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
        click.option("--from", "path", type=click.Path(), help="Read a list; - is standard input."),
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
    set_edits.report(set_name, form, added=set_edits.add(name, set_name, prefixes))


@set_group.command("del")
@_with_items
def delete(set_name: str, items: _Items, name: str, path: str | None, form: str) -> None:
    """Delete exactly these entries. One that is not there is no error.

    \b
    xdpp set del offenders 198.51.100.7 --dev eth0
    """
    prefixes = _prefixes(items, path, None)
    set_edits.report(set_name, form, deleted=set_edits.delete(name, set_name, prefixes))


@set_group.command()
@_set_argument
@interface_option
@duration_option("--for", "duration", help="For an addition that gives no duration.")
@format_option()
def stream(set_name: str, name: str, duration: int | None, form: str) -> None:
    """Add and delete items as the lines of standard input arrive, in order.

    A line is `add ITEM`, `add ITEM for DURATION` or `del ITEM`; a bare item is added. A bad line is
    reported, and the rest go on.

    \b
    tail -F attackers.txt | xdpp set stream offenders --for 1h --dev eth0
    echo "add 198.51.100.7 for 10m" | xdpp set stream offenders --dev eth0
    """
    set_stream.follow_commands(name, set_name, duration, form)


@set_group.command()
@_with_items
@_for_option
@click.option("--min", "least", type=click.IntRange(1), default=1, help="Refuse a shorter list.")
@click.option(
    "--refuse-broad", is_flag=True, help="Refuse a list that covers much of the internet."
)
def replace(
    set_name: str,
    items: _Items,
    name: str,
    duration: int | None,
    path: str | None,
    least: int,
    refuse_broad: bool,
    form: str,
) -> None:
    """Make these items the whole set. Whatever stays is never missing, even for a moment.

    \b
    xdpp set replace feed --from feed.txt --min 1000 --dev eth0
    """
    prefixes = _prefixes(items, path, duration)
    # An IPv4-mapped entry and its IPv4 twin are one entry of the list.
    count = sum(prefix.length <= 96 or not prefix.range.unmapped() for prefix in prefixes)
    if count < least:
        message = f"there are only {count:,} distinct entries, so nothing was changed"
        raise XdppError(message, "check that the list is whole, or lower `--min`")
    if refuse_broad:
        commands.lists.refuse_broad(prefixes)
    set_edits.edit(name, set_name, lambda members: members.replace(prefixes))
    set_edits.report(set_name, form, holds=len(prefixes))


@set_group.command()
@_set_argument
@interface_option
@format_option()
def flush(set_name: str, name: str, form: str) -> None:
    """Delete every entry, bans included.

    \b
    xdpp set flush offenders --dev eth0
    """
    set_edits.edit(name, set_name, lambda members: members.replace({}))
    set_edits.report(set_name, form, holds=0)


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


def _prefixes(items: _Items, path: str | None, duration: int | None) -> Durations:
    """Without `duration`, an entry of a list that `set list` wrote keeps its own."""
    if not items and path is None:
        raise click.UsageError("name some items, or a list file with --from")
    named = [prefix for item in parse_items(items) for prefix in item.entries()]
    listed, warnings = ({}, ()) if path is None else commands.lists.read(path, FilesWithProgress())
    print_diagnostics(warnings)
    read = {prefix: duration or stated for prefix, stated in listed.items()}
    return read | dict.fromkeys(named, duration)
