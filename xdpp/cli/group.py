"""The `xdpp` group. It imports only the command that is named."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module

import click

from xdpp.cli.completion import add_completions
from xdpp.common.installation import has_compiler, require_compiler

_PLACES = {
    "apply": "live.apply",
    "check": "check.check",
    "compile": "review.compile_command",
    "completion": "completion.completion",
    "confirm": "live.confirm",
    "detach": "live.detach",
    "diff": "diff.diff",
    "doctor": "doctor.doctor",
    "drain": "drain.drain",
    "expand": "review.expand",
    "explain": "review.explain",
    "fmt": "fmt.fmt",
    "import": "importing.import_command",
    "log": "events.log",
    "lsp": "lsp.lsp",
    "metrics": "watch.metrics",
    "prove": "prove.prove",
    "replay": "review.replay",
    "restore": "live.restore",
    "rollback": "live.rollback",
    "run": "watch.run",
    "sample": "sample.sample",
    "set": "sets.set_group",
    "status": "status.status",
    "suggest": "suggest.suggest",
    "top": "top.top",
    "undrain": "drain.undrain",
    "verify": "verify.verify",
}

# Those of `xdpp-runtime`. Every other command needs the compiler.
RUNTIME_COMMANDS = {
    *("apply", "completion", "confirm", "detach", "doctor", "drain", "log", "metrics"),
    *("restore", "rollback", "run", "sample", "set", "status", "top", "undrain"),
}


class _Commands(Mapping[str, click.Command]):
    """Lists those that are installed."""

    def __getitem__(self, name: str) -> click.Command:
        place = _PLACES[name]
        if name not in RUNTIME_COMMANDS:
            require_compiler(f"`xdpp {name}`")
        return _load(place)

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES if has_compiler() else sorted(RUNTIME_COMMANDS))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Group(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Completion stays silent about a command that is not installed."""
        if ctx.resilient_parsing and cmd_name not in list(self.commands):
            return None
        return super().get_command(ctx, cmd_name)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if absent := sorted(set(_PLACES) - set(self.commands)):
            with formatter.section("The package `xdpp` adds the compiler, and these"):
                formatter.write_text(", ".join(absent))


@cache
def _load(place: str) -> click.Command:
    module, _, name = place.partition(".")
    command: click.Command = getattr(import_module(f"xdpp.cli.{module}"), name)
    add_completions(command)
    return command


@click.group(
    cls=_Group, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="xdpp")
def cli() -> None:
    """Compiles a packet-filtering policy to XDP, and runs it on an interface.

    \b
    xdpp check edge.xdpp
    xdpp explain edge.xdpp "tcp 198.51.100.7:4000 > 203.0.113.1:22 syn"
    sudo xdpp apply edge.xdpp --dev eth0
    sudo xdpp status --dev eth0
    """
