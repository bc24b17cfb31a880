"""Options and values that several commands take."""

from collections.abc import Callable, Iterable
from functools import partial

import click

from xdpp.cli.output import warn
from xdpp.common.errors import XdppError
from xdpp.model.prefix import AddressError, AddressRange, parse_range
from xdpp.model.units import DURATION_HINT, parse_duration
from xdpp.runtime.datapaths.results import MODES

_dev = partial(click.option, "--dev", metavar="IFACE")
interface_option = _dev("name", required=True, help="The interface.")
interfaces_option = _dev("names", required=True, multiple=True, help="An interface; may repeat.")
any_interfaces_option = _dev("names", multiple=True, help="An interface; by default, every one.")


def parse_items(texts: Iterable[str]) -> list[AddressRange]:
    items = []
    for text in texts:
        try:
            item, was_masked = parse_range(text)
        except AddressError as failure:
            raise XdppError(str(failure), failure.hint) from None
        if was_masked:
            warn(f"`{text}` has host bits set, and is read as {next(item.prefixes())}")
        items.append(item)
    return items


def _duration(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (duration := parse_duration(text)):
        raise click.BadParameter(DURATION_HINT)
    return duration


duration_option = partial(click.option, metavar="DURATION", callback=_duration)


def mode_options(command: Callable[..., None]) -> Callable[..., None]:
    allow = "Let auto fall back to iptables rules that are not exact."
    command = click.option("--allow-approximate", is_flag=True, help=allow)(command)
    order = "auto tries native, generic, then iptables."
    return click.option("--mode", type=click.Choice(MODES), default="auto", help=order)(command)
