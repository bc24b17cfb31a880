"""The whole compiler, stage by stage."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from xdpp.common.diagnostics import Code, Diagnostic, Reporter, Span
from xdpp.compiler.front.allowances import Allowances
from xdpp.compiler.front.checker import Checker
from xdpp.compiler.front.includes import read_statements
from xdpp.compiler.front.source import Files
from xdpp.compiler.front.syntax import Statement
from xdpp.compiler.front.usage import lists_by_set, warn_of_unused_sets
from xdpp.compiler.garbage import collecting_seldom
from xdpp.lists.request import AddressList
from xdpp.model.policy import Policy
from xdpp.reference.policy_tests import run_tests


@dataclass(frozen=True)
class Checked:
    path: str
    policy: Policy
    warnings: tuple[Diagnostic, ...]
    lists: tuple[AddressList, ...]


@collecting_seldom()
def read_policy(path: str | os.PathLike[str], files: Files | None = None) -> Checked:
    """Reads and resolves a policy, without holding it to its claims. Raises PolicyError."""
    return _read(os.fspath(path), files or Files())[0]


@collecting_seldom()
def check_policy(path: str | os.PathLike[str], files: Files | None = None) -> Checked:
    """Reads a policy, holds it to its tests and assertions, and reviews it. Raises PolicyError."""
    from xdpp.compiler.review import review
    from xdpp.lists.origins import Origins

    files = files or Files()
    read, statements, reporter = _read(os.fspath(path), files)
    run_tests(read.policy, reporter)
    warn_of_unused_sets(read.path, statements, reporter)
    review(read.path, read.policy, Origins(files, lists_by_set(statements, read.lists)), reporter)
    reporter.stop_if_failed()
    return replace(read, warnings=reporter.diagnostics)


def _read(path: str, files: Files) -> tuple[Checked, list[Statement], Reporter]:
    allowances = Allowances()
    reporter = Reporter(is_silenced=allowances.silence)
    statements = read_statements(path, files, reporter, allowances)
    if not statements and not reporter.failed:
        hint = "check that the file was written whole; if it is meant, write `default pass`"
        reporter.warn(
            Code.EMPTY_POLICY, "the policy is empty, and passes everything", Span(path), hint
        )
    checker = Checker(statements, files, reporter)
    policy = checker.check(Path(path).stem)
    reporter.stop_if_failed()
    return Checked(path, policy, reporter.diagnostics, checker.lists), statements, reporter
