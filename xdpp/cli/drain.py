"""`xdpp drain` and `xdpp undrain`."""

import sys
from dataclasses import asdict

import click

from xdpp import commands
from xdpp.cli.arguments import duration_option, interface_option
from xdpp.cli.output import FINDING, format_option, print_json, say
from xdpp.common.lazy import preload
from xdpp.runtime.datapaths.forwarding_status import BackendStatus

_backends = click.argument("backends", metavar="ADDRESS...", nargs=-1, required=True)


@click.command()
@_backends
@interface_option
@duration_option(
    "--wait", help="Wait this long for its connections to end; exit 1 if some are left."
)
@click.option("--force", is_flag=True, help="Even if no backend is left.")
@format_option()
def drain(backends: tuple[str, ...], name: str, wait: int | None, force: bool, form: str) -> None:
    """Send a backend no new flows. Its TCP connections stay.

    \b
    sudo xdpp drain 203.0.113.11 --dev eth0 --wait 10m
    """
    preload("drain")
    found = commands.drain.change(name, backends, is_on=True, force=force, wait=wait or 0)
    _report(found, form)
    if wait and any(each.connections for each in found):
        sys.exit(FINDING)


@click.command()
@_backends
@interface_option
@format_option()
def undrain(backends: tuple[str, ...], name: str, form: str) -> None:
    """Send a drained backend new flows again.

    \b
    sudo xdpp undrain 203.0.113.11 --dev eth0
    """
    _report(commands.drain.change(name, backends, is_on=False), form)


def _report(backends: list[BackendStatus], form: str) -> None:
    if form == "json":
        print_json({"backends": list(map(asdict, backends))})
        return
    for each in backends:
        count = each.connections or 0
        say(f"{each.address} is {each.state}, with {count:,} connection{'s' * (count != 1)}")
