"""What a change of policy does to packets."""

from dataclasses import replace

from xdpp.commands import policy as policies
from xdpp.commands.diff.capture import replay_both
from xdpp.commands.diff.code import code_changes
from xdpp.commands.diff.git import read_at
from xdpp.commands.results import StrPath
from xdpp.common.errors import XdppError
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.model.difference import DiffResult, Reason


def diff(
    old: StrPath, new: StrPath | None, base: str | None, code: bool, capture: StrPath | None
) -> DiffResult:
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
