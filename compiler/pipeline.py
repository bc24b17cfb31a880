"""The whole compiler, stage by stage."""

import os
from dataclasses import dataclass
from pathlib import Path

from xdpp.compiler.diagnostics import Diagnostic, Reporter
from xdpp.compiler.front.checker import Checker
from xdpp.compiler.front.includes import read_statements
from xdpp.compiler.front.source import Files
from xdpp.compiler.lists.request import AddressList
from xdpp.compiler.model.policy import Policy
from xdpp.compiler.reference.policy_tests import run_tests


@dataclass(frozen=True)
class Checked:
    path: str
    policy: Policy
    warnings: tuple[Diagnostic, ...]
    lists: tuple[AddressList, ...]


def read_policy(path: str | os.PathLike[str], files: Files | None = None) -> Checked:
    """Reads and resolves a policy, without holding it to its tests. Raises PolicyError."""
    path, files, reporter = os.fspath(path), files or Files(), Reporter()
    checker = Checker(read_statements(path, files, reporter), files, reporter)
    policy = checker.check(Path(path).stem)
    reporter.stop_if_failed()
    return Checked(path, policy, reporter.diagnostics, checker.lists)


def check_policy(path: str | os.PathLike[str], files: Files | None = None) -> Checked:
    """Reads a policy, and holds it to its tests. Raises PolicyError."""
    read, reporter = read_policy(path, files), Reporter()
    for warning in read.warnings:
        reporter.add(warning)
    run_tests(read.policy, reporter)
    reporter.stop_if_failed()
    return Checked(read.path, read.policy, reporter.diagnostics, read.lists)
