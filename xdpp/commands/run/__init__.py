"""What `xdpp run` watches: files and backends."""

from collections.abc import Callable, Sequence
from pathlib import Path

from xdpp import commands
from xdpp.artifact.build import MANIFEST
from xdpp.commands import status
from xdpp.commands.run.files import WatchedFiles
from xdpp.commands.run.health import Backends
from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.linux.interfaces import find_interfaces

__all__ = ["Backends", "WatchedFiles", "prepare"]


def prepare(
    policy: str,
    names: Sequence[str],
    mode: str,
    allow_approximate: bool,
    files: WatchedFiles,
    report: Callable[[Sequence[Diagnostic]], None],
) -> Request:
    def read(path: str) -> "commands.policy.Checked":
        source = commands.policy.checked(path, files)
        report(source.warnings)
        if any(warning.code is Code.EMPTY_POLICY for warning in source.warnings):
            raise XdppError("an empty policy is not applied", "write `default pass` if you mean it")
        return source

    files.watch(str(Path(policy, MANIFEST)) if Path(policy).is_dir() else policy)
    build = commands.apply.build_at(policy, mode, read)  # first, so that its lists are watched
    was_lost = all(status.read_history(each).confirmed and not status.read(each) for each in names)
    return Request(build, find_interfaces(names), mode, allow_approximate, is_restore=was_lost)
