"""What a change of policy does to packets."""

import os
from dataclasses import replace
from pathlib import Path

from xdpp.commands import policy as policies
from xdpp.commands.diff.capture import copied, replay_both
from xdpp.commands.diff.code import code_changes
from xdpp.commands.diff.git import Revision, git_errors, read_at
from xdpp.commands.diff.renames import old_path
from xdpp.commands.diff.touched import Touched, touched_policies
from xdpp.commands.results import StrPath
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.compiler.pipeline import Checked, check_policy
from xdpp.model.difference import DiffResult, PolicyDiff, Reason, RepositoryDiff


def diff(
    old: StrPath | None, new: StrPath | None, base: str | None, code: bool, capture: StrPath | None
) -> DiffResult | RepositoryDiff:
    if base is None and old is not None and new is not None:
        after, before = policies.read(new), policies.read(old)
        with copied(capture) as copy:
            return _compare(before, after, "", code, copy)
    if base is None or new is not None:
        raise XdppError("there must be two versions", "name two policies, or give `--base REV`")
    with git_errors(base), copied(capture) as copy:
        if old is None:
            revision = Revision(base, os.curdir)
            found = (_review(revision, each, code, copy) for each in touched_policies(revision))
            return RepositoryDiff(tuple(filter(None, found)))
        after = policies.read(old)
        revision = Revision(base, os.path.dirname(after.path))
        return _compare_at(revision, old_path(revision, after.path), after, code, copy)


def _review(revision: Revision, policy: Touched, code: bool, copy: str | None) -> PolicyDiff | None:
    """A policy that one version lacks is compared with an empty one, which passes everything."""
    try:
        after = check_policy(policy.new or os.devnull, with_claims=False)
        if policy.old is None:
            result = _compare(policies.read(os.devnull), after, "", code, copy)
        else:
            if policy.new is None:
                empty = replace(after.policy, name=Path(policy.old).stem)
                after = replace(after, path=policy.old, policy=empty)
            result = _compare_at(revision, policy.old, after, code, copy)
    except PolicyError as failure:
        if policy.is_included:  # the policy that includes it tells the story
            return None
        return PolicyDiff(policy.path, policy.status, None, failure.diagnostics)
    return PolicyDiff(policy.path, policy.status, result)


def _compare_at(
    revision: Revision, path: str, after: Checked, code: bool, copy: str | None
) -> DiffResult:
    before, stand_ins = read_at(revision, path, after.path)
    result = _compare(before, after, f"{revision.name}:", code, copy)
    # A feed that git does not keep is no part of the change. A submodule that has moved on is.
    is_unproved = any(each.reason is Reason.UNFETCHED for each in stand_ins)
    return replace(
        result,
        equivalent=None if result.equivalent and is_unproved else result.equivalent,
        complete=result.complete and not stand_ins,
        stand_ins=stand_ins,
        untracked=tuple(each.path for each in stand_ins),
        renamed_from=None if path == after.path else path,
    )


def _compare(old: Checked, new: Checked, label: str, code: bool, copy: str | None) -> DiffResult:
    return replace(
        compare(old.policy, new.policy, label),
        code=code_changes(old, new) if code else None,
        capture=None if copy is None else replay_both(old.policy, new.policy, copy),
    )
