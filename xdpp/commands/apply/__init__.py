"""Puts a build on interfaces: for the API, and for `apply`, `rollback` and `run`."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from xdpp import commands
from xdpp.artifact.build import Build
from xdpp.commands import status
from xdpp.commands.apply import checks
from xdpp.commands.lifecycle import recorded_names
from xdpp.commands.results import Installed, Listener, StrPath
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.common.installation import CompilerMissing
from xdpp.common.wording import plural
from xdpp.model.difference import DiffResult
from xdpp.model.units import DURATIONS, SECOND
from xdpp.runtime.datapaths.protocols import Request, Trial
from xdpp.runtime.datapaths.results import MODES, Status
from xdpp.runtime.lifecycle import changes, journal, modes
from xdpp.runtime.linux.interfaces import find_interfaces
from xdpp.runtime.state import builds

Reader = Callable[[str], "commands.policy.Checked"]


def prepare(
    path: StrPath,
    names: str | Sequence[str],
    mode: str,
    allow_approximate: bool,
    confirm_within: int | None,
    read: Reader | None = None,
) -> Request:
    """Checks the call before it starts a long compile."""
    interfaces, trial = find_interfaces(names), _trial(confirm_within)
    if mode not in MODES:
        raise XdppError(f"there is no mode `{mode}`", "the modes are " + ", ".join(MODES))
    return Request(build_at(path, mode, read), interfaces, mode, allow_approximate, trial)


def is_build(path: StrPath) -> bool:
    """Otherwise it is a policy. A mistyped build is not taken for one, which needs the compiler."""
    if not os.path.exists(path):
        hint = "check the path of the policy or the build"
        raise XdppError(f"cannot read `{path}`: no such file", hint)
    return os.path.isdir(path)


def build_at(path: StrPath, mode: str, read: Reader | None = None) -> Build:
    """A build directory as it is, or a policy compiled. iptables mode needs no clang."""
    if is_build(path):
        return Build.read(Path(path))
    source = (read or commands.policy.checked)(os.fspath(path))
    return commands.policy.build(source, with_xdp=mode != "iptables", earlier=builds.holding)


def install(
    request: Request,
    listener: Listener,
    *,
    force: bool,
    dry_run: bool = False,
    no_diff: bool = False,
) -> Installed:
    with kernel_errors("apply the policy"):
        findings = checks.check_host(request)
        for finding in findings:
            listener.caution(finding.message, finding.fix)
        before = _statuses(request)
        if any(each.synproxy for each in before) and not request.build.manifest.iptables.synproxy:
            listener.caution("the connections that `synproxy` has opened may stall once it is gone")
        if not no_diff:
            _tell_differences(request.build, before, listener)
        for text in (checks.check_access(request, force=force), request.build.manifest.note):
            if text:
                listener.caution(text)
        if dry_run:
            return Installed([], _lost_sets(request, before, "would go"), modes.rehearse(request))
        attachments = changes.apply(request)
        warnings = [f"{e.message}\n  hint: {e.fix}" for e in checks.check_backends(request)]
    fate = "will go once this is confirmed" if request.trial else "is gone"
    said = tuple(finding.message for finding in findings)
    differences = dict.fromkeys(text for each in attachments for text in each.differences)
    warnings += _lost_sets(request, before, fate)
    return Installed(attachments, warnings + [e for e in differences if not e.startswith(said)])


def prepare_rollback(
    names: Sequence[str], confirm_within: int | None, *, dry_run: bool
) -> tuple[Request | None, list[str]]:
    """What is to run next; and, if getting there only takes ending a trial, its interfaces."""
    trial, request = _trial(confirm_within), None
    with kernel_errors("roll back"):
        group, target, ends_trial = changes.rollback_target(recorded_names(names), dry_run)
        if target:
            request = replace(journal.request_for(target, find_interfaces(group)), trial=trial)
    if ends_trial and trial:
        raise XdppError("a trial is running, and its end cannot be on trial", "drop `--confirm`")
    return request, [] if request and not ends_trial else group


def end_trial(
    names: list[str], fallback: Request | None, listener: Listener, *, force: bool, dry_run: bool
) -> None:
    with kernel_errors("roll back"):
        if fallback and (lockout := checks.check_access(fallback, force=force)):
            listener.caution(lockout)
        if not dry_run:
            changes.end_trials(names, keep=False)


def _trial(nanoseconds: int | None) -> Trial | None:
    if nanoseconds is not None and not SECOND <= nanoseconds <= DURATIONS["d"]:
        raise XdppError("the time to confirm must be from 1s to 1d", "60s is usual")
    return None if nanoseconds is None else Trial(nanoseconds)


def _statuses(request: Request) -> list[Status]:
    found = []
    for name in request.names:
        with suppress(XdppError):  # `apply` can replace what `status` cannot read
            found.append(status.read(name))
    return list(filter(None, found))


def _tell_differences(build: Build, before: list[Status], listener: Listener) -> None:
    try:
        for build_id in dict.fromkeys(each.build for each in before):
            result = DiffResult(equivalent=True, changes=(), complete=True)
            if build_id != build.id:
                result = commands.compare.against_stored(build_id, build)
            listener.difference([e.interface for e in before if e.build == build_id], result)
    except CompilerMissing:
        fix = "install the package `xdpp` to have one"
        listener.caution("there is no diff against what is live, since it needs the compiler", fix)
    except XdppError as failure:
        listener.caution(f"there is no diff against what is live, because {failure.message}")


def _lost_sets(request: Request, before: list[Status], fate: str) -> list[str]:
    held = {each.name: each.entries for status in before for each in status.sets if each.entries}
    return [
        f"the set `{name}` {fate}, with its {plural(count, 'entry', 'entries')}; "
        "`rollback` brings back only your own"
        for name, count in held.items()
        if name not in request.build.manifest.set_names
    ]
