"""The public functions. Each raises PolicyError for a bad policy, or XdppError if it cannot run."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, overload

from xdpp import commands
from xdpp.commands import results
from xdpp.common.errors import XdppWarning
from xdpp.model.difference import DiffResult, RepositoryDiff
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.results import Attachment, Status

Mode = Literal["auto", "native", "generic", "iptables"]


def check(policy: results.StrPath) -> results.CheckResult:
    """Reads a policy and its lists, and runs its tests."""
    return commands.policy.report(commands.policy.checked(policy))


def compile(policy: results.StrPath, directory: results.StrPath) -> results.CompileResult:
    """Checks a policy, and writes its build directory."""
    source = commands.policy.checked(policy)
    return commands.policy.write_build(source, directory, commands.policy.program(source))[0]


@overload
def diff(
    *, base: str, code: bool = False, capture: results.StrPath | None = None
) -> RepositoryDiff: ...


@overload
def diff(
    old: results.StrPath,
    new: results.StrPath | None = None,
    *,
    base: str | None = None,
    code: bool = False,
    capture: results.StrPath | None = None,
) -> DiffResult: ...


def diff(
    old: results.StrPath | None = None,
    new: results.StrPath | None = None,
    *,
    base: str | None = None,
    code: bool = False,
    capture: results.StrPath | None = None,
) -> DiffResult | RepositoryDiff:
    """Compares two policies; or, given `base`, one policy with itself at that git revision; or,
    given `base` alone, each policy of the current repository that the change touches.

    `code` adds the diff of the generated C and iptables rules, and `capture` counts the packets of
    a capture whose verdict changes. Tests and assertions are not run. Raises PolicyError for a bad
    policy that was named, and XdppError for a wrong call.
    """
    return commands.diff.diff(old, new, base, code, capture)


def explain(policy: results.StrPath, packet: str) -> results.Explanation:
    """Traces one packet, written as in a test block, from empty state."""
    source = commands.policy.read(policy)
    _warn(source.warnings)
    return commands.explain.explain(source.policy, packet)


def expand(policy: results.StrPath, set_name: str) -> Iterator[str]:
    """A static set as the fewest prefixes or, for numbers, the fewest ranges."""
    source = commands.policy.read(policy)
    _warn(source.warnings)
    return commands.policy.expand(source.policy, set_name)


def replay(
    policy: results.StrPath, capture: results.StrPath, *, engine: str = "reference"
) -> Iterator[results.FrameResult]:
    """The verdict on each frame of a capture, in order. The kernel's engines need root."""
    source = commands.policy.read(policy)
    _warn(source.warnings)
    run = commands.replay.Replay(source.policy, engine)
    with commands.replay.open_capture(capture) as stream:
        yield from run.frames(stream)
    _warn(run.warnings)


def apply(
    policy: results.StrPath,
    interfaces: str | Sequence[str],
    *,
    mode: Mode = "auto",
    allow_approximate: bool = False,
    confirm_within: float | None = None,
    force: bool = False,
) -> list[Attachment]:
    """Installs a policy or a build directory, or replaces the running one with no gap.

    `auto` falls back to iptables rules that are not exact only with `allow_approximate`. The change
    is undone after `confirm_within` seconds, unless `confirm` follows. Without that or `force`, a
    policy that would cut off the caller's SSH session is refused.
    """
    duration = None if confirm_within is None else round(confirm_within * SECOND)
    request = commands.apply.prepare(policy, interfaces, mode, allow_approximate, duration)
    return commands.apply.install(request, _Warner(), force=force, no_diff=True).attachments


def confirm(interfaces: str | Sequence[str] = ()) -> list[str]:
    """Keeps the policy on trial: on these interfaces and their group, or on all. Returns them.

    Raises XdppError if the time ran out first.
    """
    return commands.lifecycle.confirm(interfaces)[0]


def status(interface: str) -> Status | None:
    """None if the interface has no policy."""
    return commands.status.read(interface)


def detach(interfaces: str | Sequence[str]) -> list[str]:
    """Removes the policy, and its counters and sets. Returns the interfaces that had one."""
    return commands.lifecycle.detach(commands.lifecycle.recorded_names(interfaces))


class _Warner(results.Listener):
    def caution(self, message: str, fix: str = "") -> None:
        warnings.warn(f"{message}; {fix}" if fix else message, XdppWarning, stacklevel=4)


def _warn(messages: Iterable[object]) -> None:
    for each in messages:
        warnings.warn(str(each), XdppWarning, stacklevel=3)
