"""Joins the compiler to the commands: a path goes in, and a result or a build comes out."""

import os
from collections.abc import Iterator
from pathlib import Path

from xdpp.artifact.build import Build, seal
from xdpp.commands.results import CheckResult, CompileResult, ListReport
from xdpp.common.diagnostics import did_you_mean
from xdpp.common.errors import XdppError
from xdpp.compiler import pipeline
from xdpp.compiler.front.source import Files
from xdpp.compiler.pipeline import Checked
from xdpp.model.addresses import AddressSet
from xdpp.model.policy import BUILT_IN, DEFAULT, Policy
from xdpp.model.program import Program

StrPath = str | os.PathLike[str]


def read(path: StrPath, files: Files | None = None) -> Checked:
    """Without running its tests, so that a failing one can be looked into."""
    return pipeline.read_policy(_existing(path), files)


def checked(path: StrPath, files: Files | None = None) -> Checked:
    return pipeline.check_policy(_existing(path), files)


def report(source: Checked) -> CheckResult:
    policy = source.policy
    return CheckResult(
        rules=sum(rule.span != BUILT_IN and rule.name != DEFAULT for rule in policy.rules),
        tests=len(policy.tests),
        assertions=len(policy.assertions),
        lists=tuple(
            ListReport(each.request.path, each.entries, each.shape) for each in source.lists
        ),
        warnings=source.warnings,
    )


def program(source: Checked) -> Program:
    """Optimized and proved equal to the policy; or else unoptimized, with a note."""
    from xdpp.compiler.passes.proved import proved_program

    return proved_program(source.policy)


def build(source: Checked) -> Build:
    return build_program(program(source), source.path)


def build_program(program: Program, path: str = "") -> Build:
    from xdpp.compiler.build import build_files

    return seal(*build_files(program, path))


def write_build(source: Checked, directory: StrPath, compiled: Program) -> CompileResult:
    made = build_program(compiled, source.path)
    made.write(Path(directory))
    summary = made.manifest["summary"]
    files = tuple(sorted(made.files))
    return CompileResult(os.fspath(directory), files, summary, source.warnings, compiled.note)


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
