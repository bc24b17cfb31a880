"""The compiled forms that `verify` can run."""

from xdpp.compiler.model.conditions import Established, In, InDynamic, walk
from xdpp.compiler.model.fields import FRAGMENT, LENGTH, TCP_MSS
from xdpp.compiler.model.policy import MALFORMED, Rule
from xdpp.compiler.passes.program import Program
from xdpp.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.errors import XdppError
from xdpp.policies import build_program
from xdpp.runtime.build import seal
from xdpp.runtime.xdp.sandbox import some_split
from xdpp.verifying.compare import Contender


def make_contender(name: str, program: Program) -> Contender:
    """Raises XdppError if this host cannot run it."""
    if name == "optimizer":
        optimized = program.as_policy()
        return Contender(name, lambda: ReferenceEngine(optimized))
    return _xdp(program) if name == "xdp" else _iptables(program)


def _xdp(program: Program) -> Contender:
    build = build_program(program)

    def fresh() -> XdpEngine:
        made = XdpEngine(build)
        made.sandbox.split = some_split
        return made

    engine = fresh()
    return Contender("xdp", fresh if _has_state(program) else lambda: engine)


def _iptables(program: Program) -> Contender:
    from xdpp.compiler.build import fallback_files

    engine = IptablesEngine(seal(*fallback_files(program)))

    if unable := [name for name, fidelity in engine.fidelity.items() if fidelity == "unable"]:
        message = f"iptables cannot express the rule `{unable[0]}`"
        raise XdppError(message, "`xdpp compile` says why")

    def fresh() -> IptablesEngine:
        if _has_state(program):
            engine.reset()
        return engine

    rules = program.policy.rules
    doubtful = {MALFORMED, *(rule.name for rule in rules if _may_fire_wrongly(rule))}
    inexact = (name for name in doubtful if engine.fidelity[name] != "exact")
    return Contender(
        "iptables",
        fresh,
        engine.keeps_time,
        frozenset(inexact),
        engine.can_send,
        picks_targets=False,
    )


def _has_state(program: Program) -> bool:
    return bool(program.policy.dynamic_sets) or any(rule.meter for rule in program.policy.rules)


def _may_fire_wrongly(rule: Rule) -> bool:
    """A rule that is approximate only in its effects must still fire on the right packets."""
    return rule.meter is not None or any(
        isinstance(test, Established | InDynamic)
        or (isinstance(test, In) and test.field in (TCP_MSS, FRAGMENT, LENGTH))
        for test in walk(rule.condition)
    )
