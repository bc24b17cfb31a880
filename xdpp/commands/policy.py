"""Joins the compiler to the commands: a path goes in, and a result or a build comes out."""

import os
from collections.abc import Iterator
from pathlib import Path

from xdpp.artifact.build import Build
from xdpp.artifact.fidelity import format_fallback
from xdpp.commands.results import CheckResult, CompileResult, ListReport, StrPath
from xdpp.common.errors import XdppError
from xdpp.common.files import Files
from xdpp.common.wording import did_you_mean
from xdpp.compiler import pipeline
from xdpp.compiler.backends.xdp import backend as xdp
from xdpp.compiler.backends.xdp.summary import format_summary
from xdpp.compiler.pipeline import Checked as Checked
from xdpp.model.addresses import AddressSet
from xdpp.model.policy import BUILT_IN, DEFAULT, Policy
from xdpp.model.program import Program


def read(path: StrPath, files: Files | None = None) -> Checked:
    """Without running its tests, so that a failing one can be looked into."""
    return pipeline.check_policy(_existing(path), files, with_claims=False)


def checked(path: StrPath, files: Files | None = None) -> Checked:
    return pipeline.check_policy(_existing(path), files)


def report(source: Checked) -> CheckResult:
    policy = source.policy
    return CheckResult(
        rules=sum(rule.span != BUILT_IN and rule.name != DEFAULT for rule in policy.rules),
        tests=len(policy.tests),
        assertions=len(policy.assertions),
        lists=tuple(ListReport(e.request.path, e.entries, e.shape) for e in source.lists),
        warnings=source.warnings,
        notes=source.notes,
    )


def program(source: Checked) -> Program:
    return pipeline.optimized_program(source.policy)


def build(
    source: Checked, *, with_xdp: bool = True, earlier: xdp.EarlierBuilds | None = None
) -> Build:
    return pipeline.build_program(program(source), source.path, with_xdp=with_xdp, earlier=earlier)


def listing(compiled: Program, form: str) -> str:
    """`form` is "ir" or "c"."""
    return str(compiled) if form == "ir" else "".join(xdp.listings(compiled).values())


def describe(made: Build) -> list[tuple[str, str]]:
    """Headings and their lines."""
    manifest = made.manifest
    return [*format_summary(manifest.summary or {}), *format_fallback(manifest.iptables.rules)]


def write_build(
    source: Checked, directory: StrPath, compiled: Program
) -> tuple[CompileResult, Build]:
    made = pipeline.build_program(compiled, source.path)
    made.write(Path(directory))
    summary = made.manifest.summary or {}
    files = tuple(sorted(made.files))
    return CompileResult(os.fspath(directory), files, summary, source.warnings, compiled.note), made


def expand(policy: Policy, name: str) -> Iterator[str]:
    if name in policy.dynamic_sets:
        hint = f"see what it holds now: `xdpp set list {name} --dev IFACE`"
        raise XdppError(f"`{name}` is a dynamic set, and starts empty", hint)
    if name not in policy.sets:
        known = "it has: " + ", ".join(list(policy.sets)[:20]) if policy.sets else "it has none"
        raise XdppError(f"the policy has no set `{name}`", did_you_mean(name, policy.sets, known))
    members = policy.sets[name]
    if isinstance(members, AddressSet):
        return map(str, members.prefixes())
    readings = set(members.by_field.values())
    if len(readings) != 1:
        hint = "its value names need a field to give them a meaning; write numbers"
        raise XdppError(f"the set `{name}` has no one reading", hint)
    spans = readings.pop().spans()
    return (str(first) if first == last else f"{first}-{last}" for first, last in spans)


def _existing(path: StrPath) -> StrPath:
    """A policy that is not there is a wrong call, not a bad policy."""
    if os.path.isdir(path):
        raise XdppError(f"`{path}` is a folder", "name a policy file")
    if not os.access(path, os.R_OK):
        reason = "permission denied" if os.path.exists(path) else "no such file"
        raise XdppError(f"cannot read `{path}`: {reason}", "check the path of the policy")
    return path
