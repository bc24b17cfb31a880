"""The host's findings, and the operator's own access."""

from xdpp.commands.apply.lockout import lockout
from xdpp.commands.apply.ssh import crossings, own_connection
from xdpp.commands.apply.untracked import proxied_lockout, untracked_lockout
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.doctor import examine
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.vlan import tested_tags
from xdpp.runtime.lifecycle import live


def check_host(request: Request) -> list[Finding]:
    """Raises for what rules the change out, and returns the warnings."""
    findings = examine(request.interfaces, request.build, request.mode)
    accepted = ["merging"] * request.allow_approximate + ["merging", "stacked"] * request.is_restore
    for finding in findings:
        if finding.level == "error" and finding.check not in accepted:
            raise XdppError(finding.message, finding.fix)
    return [
        each for each in findings if (each.level != "ok" or each.fix) and each.check != "backends"
    ]


def check_backends(request: Request) -> list[Finding]:
    """Only once the policy is on does the kernel ask for them."""
    if not ((targets := request.build.manifest.targets) and targets.pools):
        return []
    findings = examine(request.interfaces, request.build, request.mode)
    return [each for each in findings if each.level == "warning" and each.check == "backends"]


def check_access(request: Request, *, force: bool) -> str | None:
    """Refuses to cut the operator off, unless forced or on trial; then it returns a warning."""
    connection = own_connection()
    if connection is None or not (crossing := crossings(connection, request.interfaces)):
        return None
    policy = request.build.policy
    tags = tested_tags(Case(request.interfaces, request.build, request.mode))
    if any(each.level != "ok" for each in tags):  # the program may not see them
        crossing.append(connection)
    sets = live.set_entries(request.interfaces, policy.dynamic_sets, request.build.id)
    lost = next(filter(None, (lockout(policy, sets, each) for each in crossing)), None)
    remedy = "add a rule that passes it"
    if policy.notracks and not lost:
        lost, remedy = untracked_lockout(policy, request.interfaces, connection) or (None, "")
    if request.build.manifest.iptables.synproxy and not lost:
        lost, remedy = proxied_lockout(policy, connection), "pass it above the `synproxy` rule"
    if lost and not force and not request.trial:
        hint = f"{remedy}; or try it with `--confirm 60s`, or insist with `--force`"
        raise XdppError(f"nothing was changed, because this policy would drop {lost}", hint)
    return lost and f"this policy drops {lost}"
