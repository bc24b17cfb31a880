"""Finds where a file was at a revision: by git's record, or else by what it holds.

git knows nothing of a file that was moved without it, and takes a short one that was also edited
for a new one.
"""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise, product
from pathlib import Path

from xdpp.commands.diff.git import Revision
from xdpp.commands.diff.repository import Entry, GitFailed
from xdpp.common import limits
from xdpp.compiler.front.outline import outline_of
from xdpp.model.difference import Reason

_RENAMES = ("-r", "-M", "--diff-filter=R", "--name-status")
_LEAST_LIKENESS, _SAME_NAME = 0.5, 0.3  # the second is what having the same name adds

_Phrases = Counter[tuple[str, str]]


def old_path(revision: Revision, policy: str) -> str:
    """The same path, unless the revision had the file elsewhere."""
    real = Path(os.path.realpath(os.path.dirname(policy)), os.path.basename(policy))
    if revision.find(real) is not Reason.UNTRACKED:
        return policy
    gone = [e for e in revision.files() if e.suffix == real.suffix and not os.path.lexists(e)]
    if not (origin := origins(revision, [real], gone).get(real)):
        return policy
    return str(origin) if os.path.isabs(policy) else os.path.relpath(origin)


def origins(revision: Revision, new: Collection[Path], gone: Collection[Path]) -> dict[Path, Path]:
    """For those of the new files that have one."""
    if not new:
        return {}
    recorded = _recorded(revision)
    found = {
        path: origin
        for path, origin in recorded.items()
        if path in new and isinstance(revision.find(origin), Entry)
    }
    taken = {origin for path, origin in recorded.items() if os.path.lexists(path)}
    before = {each: _phrases(_old(revision, each)) for each in gone if each not in taken}
    after = {each: _phrases(_new(each)) for each in new if before and each not in found}

    def score(pair: tuple[Path, Path]) -> float:
        origin, path = pair
        return _likeness(before[origin], after[path]) + _SAME_NAME * (origin.name == path.name)

    alike = (pair for pair in product(before, after) if score(pair) >= _LEAST_LIKENESS)
    for origin, path in sorted(alike, key=score, reverse=True):
        if path not in found and origin not in found.values():
            found[path] = origin
    return found


def _recorded(revision: Revision) -> dict[Path, Path]:
    """Through each commit since, and the index; so an edit after the move does not hide it."""
    git, listed = revision.repository, []
    with suppress(GitFailed):  # HEAD may have no commit
        commits = git.run("rev-list", "--reverse", "--topo-order", f"{revision.id}..HEAD", "--")
        options = "--stdin", "--no-commit-id", *_RENAMES
        listed += git.names("diff-tree", *options, request=commits.decode())
        listed += git.names("diff-index", "--cached", *_RENAMES, "HEAD", "--")
    found: dict[str, str] = {}
    for old, new in zip(listed[1::3], listed[2::3], strict=True):
        found[new] = found.pop(old, old)
    return {revision.root / new: revision.root / old for new, old in found.items()}


def _old(revision: Revision, path: Path) -> bytes:
    return found.read() if isinstance(found := revision.find(path), Entry) else b""


def _new(path: Path) -> bytes:
    with suppress(OSError), open(path, "rb") as stream:
        return stream.read(limits.POLICY_BYTES)
    return b""


def _phrases(data: bytes) -> _Phrases:
    return Counter(pairwise(outline_of(data[: limits.POLICY_BYTES]).words))


def _likeness(one: _Phrases, other: _Phrases) -> float:
    """Dice's coefficient."""
    return 2 * (one & other).total() / max(one.total() + other.total(), 1)
