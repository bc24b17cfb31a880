"""The commands that stay in the foreground: `metrics` and `run`."""

from __future__ import annotations

import signal
import sys
import time
from contextlib import ExitStack, suppress

import click

from xdpp import commands
from xdpp.cli.arguments import interfaces_option, mode_options
from xdpp.cli.install import install
from xdpp.cli.live import force_option
from xdpp.cli.output import note, print_diagnostics, print_error
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError
from xdpp.common.lazy import preload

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
    statuses = {name: commands.status.read(name) for name in names}
    if listen is None:
        sys.stdout.buffer.write(commands.metrics.format_metrics(statuses))
        return
    preload("metrics")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), commands.metrics.serving(listen, names) as url:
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
    mode: str,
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
    preload("apply", "compare", "policy", "run")
    signals: list[int] = []  # taken between two applies, never in the middle of one
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _frame: signals.append(number))
    succeeded: bool | None = None
    backends = commands.run.Backends(names, health_port, note)
    with ExitStack() as stack:
        if listen:
            server = commands.metrics.serving(listen, names, lambda: succeeded)
            note(f"serving {stack.enter_context(server)}")
        while set(signals) <= {signal.SIGHUP}:
            signals[:] = [number for number in signals if number != signal.SIGHUP]
            files = commands.run.WatchedFiles()
            try:
                request = commands.run.prepare(
                    policy, names, mode, allow_approximate, files, print_diagnostics
                )
                backends.check(request.build)
                install(request, force=force)
                backends.enforce()
                succeeded = True
            except (PolicyError, XdppError) as failure:
                if succeeded is None and not all(map(commands.status.read, names)):
                    raise  # there is no good policy to keep
                succeeded = False
                _report(failure)
            while not signals and not files.have_settled_on_a_change():
                backends.tend()
                time.sleep(_POLL_SECONDS)
    note("stopped; the policy stays on")


def _report(failure: PolicyError | XdppError) -> None:
    if isinstance(failure, PolicyError):
        print_diagnostics(failure.diagnostics)
    else:
        print_error(failure)
    note("the last good policy stays on")
