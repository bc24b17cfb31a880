"""From a checked policy to the files of a build directory."""

import os
from typing import Any

from xdpp.artifact.formats import BUILD
from xdpp.artifact.stored_policy import dump_policy
from xdpp.compiler.backends.iptables import emit as iptables
from xdpp.compiler.backends.xdp import capacity, clang
from xdpp.compiler.backends.xdp.emit import fixed_headers, tracer_source, translate
from xdpp.compiler.backends.xdp.forwarding import TRACER, targets_of
from xdpp.compiler.backends.xdp.functions import functions_of
from xdpp.compiler.backends.xdp.summary import summarize
from xdpp.compiler.garbage import collecting_seldom
from xdpp.model.identity import fingerprint, rule_id
from xdpp.model.merging import affected_rules
from xdpp.model.policy import (
    BUILT_IN,
    MALFORMED,
    NON_IP,
    Action,
    Policy,
    Remember,
    Rule,
    SynCookie,
    Verdict,
)
from xdpp.model.printer import format_rule
from xdpp.model.program import Program

MAP_LAYOUT = 2  # of the object's `config`, maps and tables


@collecting_seldom()
def build_files(program: Program, policy_path: str = "") -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest, and each file by its path. The same program gives the same bytes."""
    name = program.policy.name
    source = translate(program)
    capacity.check_source(source)
    files = {f"{name}.bpf.c": source.render().encode(), **fixed_headers()}
    object_file = clang.compile_c(f"{name}.bpf.c", files)
    capacity.check_object(source, functions_of(object_file))
    files |= {f"{name}.bpf.o": object_file, f"{name}.tables": source.tables}
    if source.unit.targets.rules:
        files[f"{TRACER}.c"] = tracer_source()
        files[f"{TRACER}.o"] = clang.compile_c(f"{TRACER}.c", files)
    manifest, fallback = fallback_files(program, policy_path)
    manifest |= {
        "xdp": {
            "object": f"{name}.bpf.o",
            "tables": f"{name}.tables",
            "layout": MAP_LAYOUT,
            **source.to_json(),
        },
        "summary": summarize(source),
    }
    return manifest, files | fallback


@collecting_seldom()
def fallback_files(
    program: Program, policy_path: str = ""
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A build for iptables mode alone, which needs no clang."""
    fallback, files = iptables.translate(program)
    name, folder = program.policy.name, os.path.dirname(policy_path)
    stored = {"rules": f"{name}.policy.json", "bounds": f"{name}.bounds"}
    files |= dict(zip(stored.values(), dump_policy(program.policy, folder), strict=True))
    manifest = {
        "format": BUILD.version,
        "name": name,
        "note": program.note,
        "rules": _rules_json(program.policy, folder),
        "policy": stored,
        "merging": affected_rules(program.policy),
        "iptables": fallback,
        **({"targets": targets} if (targets := targets_of(program)) else {}),
    }
    return manifest, files


def _rules_json(policy: Policy, folder: str) -> list[dict[str, Any]]:
    """In the order of the program's counters."""

    def describe(rule: Rule) -> dict[str, Any]:
        path = rule.span.path.removeprefix(os.path.join(folder, ""))
        return {
            "name": rule.name,
            "verdict": rule.action.verdict,
            "text": format_rule(rule),
            "fingerprint": fingerprint(rule),
            "event_id": f"{rule_id(rule.name):016x}",
            **_action_json(rule.action),
            **({} if rule.span == BUILT_IN else {"file": path, "line": rule.span.line}),
        }

    built_in = [
        {"name": name, "verdict": verdict, "text": text, "fingerprint": name}
        for name, verdict, text in (
            (MALFORMED, Verdict.DROP, "drop frames whose headers are broken"),
            (NON_IP, Verdict.PASS, "pass frames that are neither IPv4 nor IPv6"),
        )
    ]
    return [*built_in, *map(describe, policy.rules)]


def _action_json(action: Action) -> dict[str, Any]:
    match action:
        case Remember(_, set_name, duration, key):
            lengths = {"ipv4_length": key.ipv4_length, "ipv6_length": key.ipv6_length}
            return {"adds": {"set": set_name, "duration": duration, **lengths}}
        case SynCookie(sample):
            return {"cookies_always": sample == 0}
    return {}
