"""The compiled forms that `verify` can run."""

from xdpp.commands.engines import IptablesEngine, ReferenceEngine, XdpEngine
from xdpp.commands.verify.compare import UnderTest
from xdpp.common.errors import XdppError
from xdpp.compiler.pipeline import build_program
from xdpp.model.conditions import Contains, Established, In, InDynamic, walk
from xdpp.model.fields import FRAGMENT, LENGTH, PAYLOAD_LENGTH, TCP_MSS
from xdpp.model.policy import MALFORMED, Rule
from xdpp.model.program import Program
from xdpp.runtime.datapaths.xdp.sandbox import some_split


def under_test_named(name: str, program: Program) -> UnderTest:
    """Raises XdppError if this host cannot run it."""
    if name == "optimizer":
        optimized = program.as_policy()
        return UnderTest(name, lambda: ReferenceEngine(optimized))
    return _xdp(program) if name == "xdp" else _iptables(program)


def _xdp(program: Program) -> UnderTest:
    build = build_program(program)

    def fresh() -> XdpEngine:
        made = XdpEngine(build)
        made.sandbox.split = some_split
        return made

    engine = fresh()
    return UnderTest("xdp", fresh if _has_state(program) else lambda: engine)


def _iptables(program: Program) -> UnderTest:
    engine = IptablesEngine(build_program(program, with_xdp=False))
    if unable := [name for name, fidelity in engine.fidelity.items() if fidelity == "unable"]:
        message = f"iptables cannot express the rule `{unable[0]}`"
        raise XdppError(message, "`xdpp compile` says why")

    def fresh() -> IptablesEngine:
        if _has_state(program):
            engine.reset()
        return engine

    rules = program.policy.rules
    doubtful = {MALFORMED, *(rule.name for rule in rules if _may_fire_wrongly(rule))}
    inexact = frozenset(name for name in doubtful if engine.fidelity[name] != "exact")
    tested = UnderTest("iptables", fresh, engine.keeps_time, inexact, engine.can_send)
    return tested._replace(picks_targets=False)


def _has_state(program: Program) -> bool:
    return bool(program.policy.dynamic_sets) or any(rule.meter for rule in program.policy.rules)


def _may_fire_wrongly(rule: Rule) -> bool:
    """A rule that is approximate only in its effects must still fire on the right packets."""
    return rule.meter is not None or any(
        isinstance(test, Established | InDynamic | Contains)
        or (isinstance(test, In) and test.field in (TCP_MSS, FRAGMENT, LENGTH, PAYLOAD_LENGTH))
        for test in walk(rule.condition)
    )
