"""The commands that stay in the foreground: `metrics` and `run`."""

from __future__ import annotations

import signal
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from xdpp import api
from xdpp.cli.arguments import interfaces_option, mode_options
from xdpp.cli.live import force_option
from xdpp.cli.output import note, print_diagnostics, print_error
from xdpp.common.diagnostics import Code, PolicyError
from xdpp.common.errors import XdppError

if TYPE_CHECKING:
    from xdpp.artifact.build import Build
    from xdpp.commands.run.files import WatchedFiles
    from xdpp.compiler.pipeline import Checked
    from xdpp.runtime.linux.interfaces import Interface

_POLL_SECONDS = 0.5
_listen_option = click.option(
    "--listen",
    metavar="[ADDRESS:]PORT",
    help="Serve /metrics and /healthz; a bare port is on loopback.",
)


@click.command()
@interfaces_option
@_listen_option
def metrics(names: tuple[str, ...], listen: str | None) -> None:
    """Print the counters in Prometheus's format, or serve them.

    \b
    xdpp metrics --dev eth0
    xdpp metrics --dev eth0 --listen 9464
    """
    from xdpp.commands.metrics.exposition import format_metrics
    from xdpp.commands.metrics.server import serving

    statuses = {name: api.status(name) for name in names}
    if listen is None:
        sys.stdout.buffer.write(format_metrics(statuses))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(listen, names) as url:
        note(f"serving {url}")
        while True:
            signal.pause()


@click.command()
@click.argument("policy", metavar="POLICY|DIR", type=click.Path())
@interfaces_option
@mode_options
@force_option
@_listen_option
@click.option(
    "--health-port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="Take a backend out while it accepts no TCP connection on this port.",
)
def run(
    policy: str,
    names: tuple[str, ...],
    mode: api.Mode,
    allow_approximate: bool,
    force: bool,
    listen: str | None,
    health_port: int | None,
) -> None:
    """Apply a policy, and again whenever it or a list changes, or on SIGHUP.

    A change that fails a check leaves the last good policy on, and so does stopping this command.

    \b
    xdpp run /etc/xdpp/edge.xdpp --dev eth0 --listen 9464
    """
    from xdpp.cli.install import install
    from xdpp.commands.metrics.server import serving
    from xdpp.commands.run.files import WatchedFiles
    from xdpp.commands.run.health import Backends

    signals: list[int] = []  # taken between two applies, never in the middle of one
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: signals.append(number))
    succeeded: bool | None = None
    backends = Backends(names, health_port, note)
    with ExitStack() as stack:
        if listen:
            note(f"serving {stack.enter_context(serving(listen, names, lambda: succeeded))}")
        while set(signals) <= {signal.SIGHUP}:
            signals[:] = [number for number in signals if number != signal.SIGHUP]
            files = WatchedFiles()
            try:
                build, interfaces = _build(policy, files, mode), api.find_interfaces(names)
                backends.check(build)
                request = api.request(build, interfaces, mode, allow_approximate, None)
                install(replace(request, is_restore=_have_lost_policy(interfaces)), force=force)
                backends.enforce()
                succeeded = True
            except (PolicyError, XdppError) as failure:
                if succeeded is None and not all(map(api.status, names)):
                    raise  # there is no good policy to keep
                succeeded = False
                _report(failure)
            while not signals and not files.have_settled_on_a_change():
                backends.tend()
                time.sleep(_POLL_SECONDS)
    note("stopped; the policy stays on")


def _build(policy: str, files: WatchedFiles, mode: api.Mode) -> Build:
    from xdpp.artifact.build import MANIFEST
    from xdpp.commands import policy as policies

    def read(path: str) -> Checked:
        source = policies.checked(path, files)
        print_diagnostics(source.warnings)
        if any(warning.code is Code.EMPTY_POLICY for warning in source.warnings):
            raise XdppError("an empty policy is not applied", "write `default pass` if you mean it")
        return source

    files.watch(str(Path(policy, MANIFEST)) if Path(policy).is_dir() else policy)
    return api.build_at(policy, mode, read)


def _have_lost_policy(interfaces: list[Interface]) -> bool:
    """As after a reboot."""
    from xdpp.runtime.lifecycle.live import read_history

    return all(read_history(each).confirmed and not api.status(each.name) for each in interfaces)


def _report(failure: PolicyError | XdppError) -> None:
    if isinstance(failure, PolicyError):
        print_diagnostics(failure.diagnostics)
    else:
        print_error(failure)
    note("the last good policy stays on")


COMMANDS = (metrics, run)
