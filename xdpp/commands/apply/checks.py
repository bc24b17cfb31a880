"""The host's findings, the difference from what is live, and the operator's own access."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xdpp.commands.apply.ssh import may_cross, own_connection
from xdpp.common.errors import XdppError
from xdpp.runtime.doctor import Finding, examine
from xdpp.runtime.lifecycle import live
from xdpp.runtime.lifecycle.modes import Request
from xdpp.runtime.state import builds

if TYPE_CHECKING:
    from xdpp.commands.diff import DiffResult


def check_host(request: Request) -> list[Finding]:
    """Raises for what rules the change out, and returns the warnings."""
    findings = examine(request.interfaces, request.build, request.mode, compiles=False)
    accepted = ["merging"] * request.allow_approximate + ["merging", "stacked"] * request.is_restore
    for finding in findings:
        if finding.level == "error" and finding.check not in accepted:
            raise XdppError(finding.message, finding.fix)
    return [each for each in findings if each.level != "ok" and each.check != "backends"]


def check_backends(request: Request) -> list[Finding]:
    """Only once the policy is on does the kernel ask for them."""
    if not request.build.manifest.get("targets", {}).get("pools"):
        return []
    findings = examine(request.interfaces, request.build, request.mode, compiles=False)
    return [each for each in findings if each.level == "warning" and each.check == "backends"]


def check_access(request: Request, *, force: bool) -> str | None:
    """Refuses to cut the operator off, unless forced or on trial; then it returns a warning."""
    connection = own_connection()
    if connection is None or not may_cross(connection, request.interfaces):
        return None
    from xdpp.commands.apply.lockout import lockout

    policy = request.build.policy
    sets = live.set_entries(request.interfaces, policy.dynamic_sets, request.build.id)
    lost = lockout(policy, sets, connection)
    remedy = "add a rule that passes it"
    if policy.notracks and not lost:
        from xdpp.commands.apply.untracked import untracked_lockout

        lost, remedy = untracked_lockout(policy, request.interfaces, connection) or (None, "")
    if lost and not force and not request.trial:
        hint = f"{remedy}; or try it with `--confirm 60s`, or insist with `--force`"
        raise XdppError(f"nothing was changed, because this policy would drop {lost}", hint)
    return lost and f"this policy drops {lost}"


def differences(
    request: Request, running: dict[str, str]
) -> Iterator[tuple[list[str], DiffResult]]:
    """For the interfaces of each build that is `running` now."""
    from xdpp.model.difference import DiffResult

    for build_id in dict.fromkeys(running.values()):
        names = [name for name in running if running[name] == build_id]
        if build_id == request.build.id:
            yield names, DiffResult(equivalent=True, changes=(), complete=True)
        else:
            from xdpp.compiler.equivalence.diff.compare import compare

            yield names, compare(builds.read(build_id).policy, request.build.policy, "live:")
