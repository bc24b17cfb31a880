"""The public functions. Each raises PolicyError for a bad policy, and XdppError if it cannot run.

They import what they need when called, so that a quick command never loads the compiler.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from xdpp.commands.results import CheckResult, CompileResult, Explanation, FrameResult
from xdpp.common.errors import XdppError, XdppWarning, kernel_errors
from xdpp.model.units import DURATIONS, SECOND
from xdpp.runtime.datapaths.protocols import Trial
from xdpp.runtime.datapaths.results import Attachment, Status

if TYPE_CHECKING:
    from xdpp.artifact.build import Build
    from xdpp.compiler.pipeline import Checked
    from xdpp.runtime.lifecycle.modes import Request
    from xdpp.runtime.linux.interfaces import Interface

StrPath = str | os.PathLike[str]
Mode = Literal["auto", "native", "generic", "iptables"]
MODES = ("auto", "native", "generic", "iptables")
ENGINES = ("reference", "xdp", "iptables")


def check(policy: StrPath) -> CheckResult:
    """Reads a policy and its lists, and runs its tests."""
    from xdpp.commands import policy as policies

    return policies.report(policies.checked(policy))


def compile(policy: StrPath, directory: StrPath) -> CompileResult:
    """Checks a policy, and writes its build directory."""
    from xdpp.commands import policy as policies

    source = policies.checked(policy)
    return policies.write_build(source, directory, policies.program(source))


def explain(policy: StrPath, packet: str) -> Explanation:
    """Traces one packet, written as in a test block, from empty state."""
    from xdpp.commands import explain as explaining
    from xdpp.commands import policy as policies

    source = policies.read(policy)
    _warn(source.warnings)
    return explaining.explain(source.policy, packet)


def expand(policy: StrPath, set_name: str) -> Iterator[str]:
    """A static set as the fewest prefixes or, for numbers, the fewest ranges."""
    from xdpp.commands import policy as policies

    source = policies.read(policy)
    _warn(source.warnings)
    return policies.expand(source.policy, set_name)


def replay(
    policy: StrPath, capture: StrPath, *, engine: str = "reference"
) -> Iterator[FrameResult]:
    """The verdict on each frame of a capture, in order. The kernel's engines need root."""
    from xdpp.commands import policy as policies
    from xdpp.commands.replay import Replay, open_capture

    source = policies.read(policy)
    _warn(source.warnings)
    run = Replay(source.policy, engine)
    with open_capture(capture) as stream:
        yield from run.frames(stream)
    _warn(run.warnings)


def apply(
    policy: StrPath,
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
    from xdpp.commands.apply import checks
    from xdpp.runtime.lifecycle import changes

    found = find_interfaces(interfaces)
    trial = trial_of(None if confirm_within is None else round(confirm_within * SECOND))
    wanted = request(build_at(policy, mode), found, mode, allow_approximate, trial)
    with kernel_errors("apply the policy"):
        findings = [f"{each.message}; {each.fix}" for each in checks.check_host(wanted)]
        lockout = checks.check_access(wanted, force=force)
        _warn(filter(None, [*findings, lockout, wanted.build.manifest["note"]]))
        return changes.apply(wanted)


def confirm(interfaces: str | Sequence[str] = ()) -> list[str]:
    """Keeps the policy on trial: on these interfaces and their group, or on all. Returns them.

    Raises XdppError if the time ran out first.
    """
    from xdpp.runtime.lifecycle import changes

    with kernel_errors("confirm the policy"):
        return changes.confirm(recorded_names(interfaces))[0]


def status(interface: str) -> Status | None:
    """None if the interface has no policy."""
    from xdpp.runtime.lifecycle.live import read_status

    with kernel_errors(f"read the status of {interface}"):
        return read_status(find_interfaces(interface)[0])


def detach(interfaces: str | Sequence[str]) -> list[str]:
    """Removes the policy, and its counters and sets. Returns the interfaces that had one."""
    from xdpp.runtime.lifecycle import changes

    with kernel_errors("detach the policy"):
        if not (names := recorded_names(interfaces)):
            raise XdppError("no interface was named", "name one or more")
        return changes.detach(names)


def _warn(messages: Iterable[object]) -> None:
    for each in messages:
        warnings.warn(str(each), XdppWarning, stacklevel=3)


def build_at(path: StrPath, mode: Mode, read: Callable[[str], Checked] | None = None) -> Build:
    """A build directory as it is, or a policy compiled. iptables mode needs no clang."""
    from xdpp.artifact.build import Build, seal

    if Path(path).is_dir():
        return Build.read(Path(path))
    from xdpp.commands import policy as policies
    from xdpp.compiler.build import fallback_files

    source = (read or policies.checked)(os.fspath(path))
    if mode != "iptables":
        return policies.build(source)
    return seal(*fallback_files(policies.program(source), source.path))


def request(
    build: Build, interfaces: list[Interface], mode: str, approximate: bool, trial: Trial | None
) -> Request:
    from xdpp.runtime.lifecycle.modes import Request

    if mode not in MODES:
        raise XdppError(f"there is no mode `{mode}`", "the modes are " + ", ".join(MODES))
    return Request(build, interfaces, mode, approximate, trial)


def trial_of(nanoseconds: int | None) -> Trial | None:
    if nanoseconds is not None and not SECOND <= nanoseconds <= DURATIONS["d"]:
        raise XdppError("the time to confirm must be from 1s to 1d", "60s is usual")
    return None if nanoseconds is None else Trial(nanoseconds)


def recorded_names(names: str | Sequence[str]) -> list[str]:
    """Each interface's own name. One that is gone is still known while it has a record."""
    from xdpp.runtime.linux.interfaces import find_interface
    from xdpp.runtime.state import history

    found = []
    for name in [names] if isinstance(names, str) else names:
        try:
            found.append(find_interface(name).name)
        except XdppError:
            if name not in history.interfaces():
                raise
            found.append(name)
    return list(dict.fromkeys(found))


def find_interfaces(names: str | Sequence[str]) -> list[Interface]:
    from xdpp.runtime.linux.interfaces import find_interface

    found = [find_interface(name) for name in ([names] if isinstance(names, str) else names)]
    if not found:
        raise XdppError("no interface was named", "name one or more")
    return list(dict.fromkeys(found))
