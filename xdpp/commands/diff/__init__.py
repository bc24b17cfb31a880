"""What a change of policy does to packets."""

from __future__ import annotations

import os
from dataclasses import replace

from xdpp.model.difference import Change, DiffResult, Reason

__all__ = ["Change", "DiffResult", "diff"]


def diff(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str] | None = None,
    *,
    base: str | None = None,
    code: bool = False,
    capture: str | os.PathLike[str] | None = None,
) -> DiffResult:
    """Compares two policies; or, given `base`, one policy with itself at that git revision.

    `code` adds the diff of the generated C and iptables rules, and `capture` counts the packets of
    a capture whose verdict changes. Tests and assertions are not run. Raises PolicyError for a bad
    policy, and XdppError for a wrong call.
    """
    from xdpp.commands import policy as policies
    from xdpp.commands.diff.capture import replay_both
    from xdpp.commands.diff.code import code_changes
    from xdpp.commands.diff.git import read_at
    from xdpp.common.errors import XdppError
    from xdpp.compiler.equivalence.diff.compare import compare

    if (new is None) == (base is None):
        raise XdppError("there must be two versions", "name two policies, or one and `--base REV`")
    after = policies.read(old if new is None else new)
    before, stand_ins = (policies.read(old), ()) if base is None else read_at(base, after.path)
    result = compare(before.policy, after.policy, "" if base is None else f"{base}:")
    # A feed that git does not keep is no part of the change. A submodule that has moved on is.
    is_unproved = any(each.reason is Reason.UNFETCHED for each in stand_ins)
    return replace(
        result,
        equivalent=None if result.equivalent and is_unproved else result.equivalent,
        complete=result.complete and not stand_ins,
        stand_ins=stand_ins,
        untracked=tuple(each.path for each in stand_ins),
        code=code_changes(before, after) if code else None,
        capture=None if capture is None else replay_both(before.policy, after.policy, capture),
    )
