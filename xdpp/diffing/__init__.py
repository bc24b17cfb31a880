"""What a change of policy does to packets."""

from __future__ import annotations

import os
from dataclasses import replace

from xdpp.diffing.report import Change, DiffResult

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
    from xdpp import policies
    from xdpp.diffing.capture import replay_both
    from xdpp.diffing.code import code_changes
    from xdpp.diffing.compare import compare
    from xdpp.diffing.git import read_at
    from xdpp.errors import XdppError

    if (new is None) == (base is None):
        raise XdppError("there must be two versions", "name two policies, or one and `--base REV`")
    after = policies.read(old if new is None else new)
    before, untracked = (policies.read(old), ()) if base is None else read_at(base, after.path)
    return replace(
        compare(before.policy, after.policy, "" if base is None else f"{base}:"),
        untracked=untracked,
        code=code_changes(before, after) if code else None,
        capture=None if capture is None else replay_both(before.policy, after.policy, capture),
    )
