"""The public functions. Each raises PolicyError for a bad policy, and XdppError if it cannot run.

They import what they need when called, so that a quick command never loads the compiler.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from xdpp.errors import XdppError, kernel_errors
from xdpp.results import CheckResult, CompileResult, Explanation, FrameResult
from xdpp.runtime.results import Attachment, Status

if TYPE_CHECKING:
    from xdpp.compiler.pipeline import Checked
    from xdpp.runtime.build import Build
    from xdpp.runtime.interfaces import Interface

StrPath = str | os.PathLike[str]
Mode = Literal["auto", "native", "generic", "iptables"]
MODES = ("auto", "native", "generic", "iptables")


def check(policy: StrPath) -> CheckResult:
    """Reads a policy and its lists, and runs its tests."""
    from xdpp import policies

    return policies.report(policies.checked(policy))


def compile(policy: StrPath, directory: StrPath) -> CompileResult:
    """Checks a policy, and writes its build directory."""
    from xdpp import policies

    return policies.write_build(policies.checked(policy), directory)


def explain(policy: StrPath, packet: str) -> Explanation:
    """Traces one packet, written as in a test block, from empty state."""
    from xdpp import policies, tracing

    return tracing.explain(policies.read(policy).policy, packet)


def expand(policy: StrPath, set_name: str) -> Iterator[str]:
    """A static set as the fewest prefixes or, for numbers, the fewest ranges."""
    from xdpp import policies

    return policies.expand(policies.read(policy).policy, set_name)


def replay(
    policy: StrPath, capture: StrPath, *, engine: str = "reference"
) -> Iterator[FrameResult]:
    """The verdict on each frame of a capture, in order. The kernel's engines need root."""
    from xdpp import policies
    from xdpp.replaying import Replay, open_capture

    run = Replay(policies.read(policy).policy, engine)
    with open_capture(capture) as stream:
        yield from run.frames(stream)


def apply(
    policy: StrPath,
    interfaces: str | Sequence[str],
    *,
    mode: Mode = "auto",
    allow_approximate: bool = False,
) -> list[Attachment]:
    """Installs a policy or a build directory, or replaces the running one with no gap.

    `auto` falls back to iptables rules that are not exact only with `allow_approximate`.
    """
    found = find_interfaces(interfaces)
    if Path(policy).is_dir():
        from xdpp.runtime.build import Build

        return apply_build(Build.read(Path(policy)), found, mode, allow_approximate)
    from xdpp import policies

    return apply_build(build_for(policies.checked(policy), mode), found, mode, allow_approximate)


def status(interface: str) -> Status | None:
    """None if the interface has no policy."""
    from xdpp.runtime.live import read_status

    with kernel_errors(f"read the status of {interface}"):
        return read_status(find_interfaces(interface)[0])


def detach(interfaces: str | Sequence[str]) -> list[str]:
    """Removes the policy, and its counters and sets. Returns the interfaces that had one."""
    from xdpp.runtime import modes

    found = find_interfaces(interfaces)
    with kernel_errors("detach the policy"):
        return [interface.name for interface in modes.detach(found)]


def build_for(source: Checked, mode: Mode) -> Build:
    """iptables mode needs no clang."""
    from xdpp import policies
    from xdpp.compiler.build import fallback_files
    from xdpp.runtime.build import seal

    if mode != "iptables":
        return policies.build(source)
    return seal(*fallback_files(policies.program(source), source.path))


def apply_build(
    build: Build, interfaces: list[Interface], mode: Mode, allow_approximate: bool = False
) -> list[Attachment]:
    from xdpp.runtime import modes

    if mode not in MODES:
        raise XdppError(f"there is no mode `{mode}`", "the modes are " + ", ".join(MODES))
    with kernel_errors("apply the policy"):
        return modes.apply(build, interfaces, mode, allow_approximate)


def find_interfaces(names: str | Sequence[str]) -> list[Interface]:
    from xdpp.runtime.interfaces import find_interface

    found = [find_interface(name) for name in ([names] if isinstance(names, str) else names)]
    if not found:
        raise XdppError("no interface was named", "name one or more")
    return list(dict.fromkeys(found))
