"""Reads a policy and the files that it includes into one list of statements."""

import os

from xdpp.common import limits
from xdpp.common.diagnostics import Code, Reporter, Span, error
from xdpp.common.files import Files
from xdpp.compiler.front import syntax
from xdpp.compiler.front.allowances import Allowances
from xdpp.compiler.front.parser import parse_policy
from xdpp.compiler.front.source import read_source, too_much_text
from xdpp.compiler.front.values import path_of

_LEAST_BYTES_A_FILE = 1000  # so that tiny files which include each other twice over end soon


def read_statements(
    path: str, files: Files, reporter: Reporter, allowances: Allowances | None = None
) -> list[syntax.Statement]:
    statements: list[syntax.Statement] = []
    budget = limits.POLICY_BYTES + _LEAST_BYTES_A_FILE

    def read(path: str, named_at: Span, parents: tuple[str, ...]) -> None:
        nonlocal budget
        real_path = os.path.realpath(path)
        if real_path in parents:
            hint = "an included file is read in place, so remove this line"
            raise error(Code.CYCLE, f"`{path}` includes itself", named_at, hint)
        if len(parents) > limits.DEPTH:
            message = f"includes are over the limit of {limits.DEPTH} deep"
            raise error(Code.LIMIT, message, named_at, "include the files side by side")
        source = read_source(files, path, named_at)
        budget -= max(len(source.text), _LEAST_BYTES_A_FILE)
        if budget < 0:
            raise too_much_text(named_at)
        if allowances:
            allowances.read(source, reporter)
        for statement in parse_policy(source, reporter):
            if not isinstance(statement, syntax.Include):
                statements.append(statement)
            else:
                read(path_of(statement.path), statement.path.span, (*parents, real_path))

    # With a file missing, every name that it declares would be an error too; so stop there.
    with reporter.recovering():
        read(path, Span(path), ())
        if not statements and not reporter.failed:
            message = "the policy is empty, and passes everything"
            hint = "check that the file was written whole; if it is meant, write `default pass`"
            reporter.warn(Code.EMPTY_POLICY, message, Span(path), hint)
        return statements
    raise reporter.failure()
