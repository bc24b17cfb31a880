"""The whole compiler, stage by stage: `check_policy`, `optimized_program` and `build_program`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from xdpp.artifact.build import Build, seal
from xdpp.artifact.manifest import Manifest
from xdpp.artifact.stored_policy import dump_policy
from xdpp.common.diagnostics import Code, Diagnostic, Reporter, Span
from xdpp.common.files import Files
from xdpp.compiler.backends.iptables import backend as iptables
from xdpp.compiler.backends.protocol import Backend
from xdpp.compiler.backends.xdp import backend as xdp
from xdpp.compiler.backends.xdp.forwarding import targets_of
from xdpp.compiler.equivalence.assertions import passed_by_link, prove, unproved
from xdpp.compiler.equivalence.translation_validation import find_fault
from xdpp.compiler.front.allowances import Allowances
from xdpp.compiler.front.checker import Checker
from xdpp.compiler.front.includes import read_statements
from xdpp.compiler.front.syntax import Statement
from xdpp.compiler.front.usage import lists_by_set, warn_of_unused_sets
from xdpp.compiler.garbage import collecting_seldom
from xdpp.compiler.lints import LINTS, QUESTIONS
from xdpp.compiler.lints.common import warning
from xdpp.compiler.manifest import rule_entries
from xdpp.compiler.passes import optimize
from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS, OutOfBudget
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.witness import NoExample
from xdpp.lists.files import ListFiles
from xdpp.lists.origins import Origins
from xdpp.lists.request import AddressList
from xdpp.model.merging import affected_rules
from xdpp.model.policy import Policy
from xdpp.model.program import Program
from xdpp.reference.policy_tests import run_tests

BACKENDS: tuple[Backend[object], ...] = (xdp, iptables)
_MANY_RULES = 200


@dataclass(frozen=True)
class Draft:
    """What the front end made of a text. After an error, the faulty parts are missing."""

    path: str
    statements: list[Statement]
    policy: Policy
    lists: tuple[AddressList, ...]
    list_files: ListFiles
    reporter: Reporter
    allowances: Allowances


@dataclass(frozen=True)
class Checked:
    path: str
    policy: Policy
    warnings: tuple[Diagnostic, ...]
    lists: tuple[AddressList, ...]
    notes: tuple[Diagnostic, ...] = ()  # which fail nothing, not even `check --strict`


@collecting_seldom()
def check_policy(
    path: str | os.PathLike[str], files: Files | None = None, *, with_claims: bool = True
) -> Checked:
    """Reads a policy; and `with_claims`, runs its tests, proves its assertions and lints it.

    Raises PolicyError.
    """
    draft = draft_policy(os.fspath(path), ListFiles(files or Files()))
    draft.reporter.stop_if_failed()
    if with_claims:
        return check_claims(draft)
    return Checked(draft.path, draft.policy, draft.reporter.diagnostics, draft.lists)


def draft_policy(path: str, lists: ListFiles) -> Draft:
    """Raises PolicyError only if some of the text cannot be read at all."""
    allowances = Allowances()
    reporter = Reporter(is_silenced=allowances.silence)
    statements = read_statements(path, lists.files, reporter, allowances)
    checker = Checker(statements, lists, reporter)
    policy = checker.check(Path(path).stem)
    return Draft(path, statements, policy, checker.lists, lists, reporter, allowances)


def check_claims(draft: Draft) -> Checked:
    """Of a draft without errors. Raises PolicyError."""
    path, policy, reporter = draft.path, draft.policy, draft.reporter
    notes = Reporter(is_silenced=draft.allowances.silence)
    run_tests(policy, reporter)
    warn_of_unused_sets(path, draft.statements, reporter)
    origins = Origins(draft.list_files, lists_by_set(draft.statements, draft.lists))
    for found in _analyze(path, policy, origins):
        (notes if found.severity == "note" else reporter).add(found)
    reporter.stop_if_failed()
    return Checked(path, policy, reporter.diagnostics, draft.lists, notes.diagnostics)


def _analyze(path: str, policy: Policy, origins: Origins) -> Iterator[Diagnostic]:
    pending = list(policy.assertions)
    try:
        symbolic = SymbolicPolicy(policy, [*(each.condition for each in pending), *QUESTIONS])
        while pending:
            yield from filter(None, [prove(symbolic, pending[0], origins)])
            del pending[0]
            symbolic.space.bdd.renew_budget()
        symbolic.space.bdd.renew_budget(OPTIONAL_STEPS)
        for lint in LINTS:
            with suppress(NoExample):  # a warning must have one
                yield from lint(symbolic, origins)
    except OutOfBudget:
        yield from map(unproved, pending)
        message = "the analysis ran out of budget, so some warnings may be missing"
        hint = "simplify the policy's longest conditions"
        yield warning(Code.ANALYSIS_INCOMPLETE, message, Span(path), hint)
        return
    symbolic.space.bdd.renew_budget(OPTIONAL_STEPS)
    for assertion in policy.assertions:
        with suppress(OutOfBudget):  # a missing note is not worth a warning
            yield from filter(None, [passed_by_link(symbolic, assertion)])


@collecting_seldom()
def optimized_program(policy: Policy) -> Program:
    """The passes' work if it provably equals the policy, or else the plain program with a note."""
    program = optimize.optimize(policy)
    try:
        if (fault := find_fault(policy, program)) is None:
            return program
        why = f"the optimizer made a mistake, which is a bug in xdpp; please report it: {fault}"
    except OutOfBudget:
        why = "the proof of the optimizer's work ran out of budget"
    note = f"compiled without optimization, because {why}"
    return replace(optimize.unoptimized(policy), note=note)


@collecting_seldom()
def build_program(
    program: Program,
    path: str = "",
    *,
    with_xdp: bool = True,
    earlier: xdp.EarlierBuilds | None = None,
) -> Build:
    """It needs no clang without XDP, or if an earlier build has the same C."""
    policy, folder = program.policy, os.path.dirname(path)
    stored = {"rules": f"{policy.name}.policy.json", "bounds": f"{policy.name}.bounds"}

    @cache
    def without_xdp() -> tuple[Manifest, dict[str, bytes]]:
        source = dict(zip(stored.values(), dump_policy(policy, folder), strict=True))
        fallback = iptables.emit(program)
        manifest = Manifest(
            name=policy.name,
            note=program.note,
            rules=rule_entries(policy, folder),
            policy=stored,
            merging=affected_rules(policy),
            iptables=fallback.section,
            targets=targets_of(program),
        )
        return manifest, fallback.files | source

    if not with_xdp:
        return seal(*without_xdp())
    # Large lists would need more memory beside clang, and save no time.
    meanwhile = without_xdp if len(policy.rules) > _MANY_RULES else lambda: None
    fast = xdp.emit(program, earlier, meanwhile)
    manifest, files = without_xdp()
    return seal(replace(manifest, xdp=fast.section, summary=fast.summary), fast.files | files)
