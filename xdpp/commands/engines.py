"""The forms of a policy that can judge a frame, behind one interface."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Protocol

from xdpp.artifact.build import Build
from xdpp.artifact.fidelity import UNABLE, differences
from xdpp.commands.results import ENGINES
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.compiler.pipeline import build_program, optimized_program
from xdpp.model.policy import MALFORMED, NON_IP, Policy, Verdict
from xdpp.model.prefix import Prefix
from xdpp.reference.interpreter import Interpreter, Outcome
from xdpp.runtime.datapaths.iptables import delivery
from xdpp.runtime.datapaths.iptables.sandbox import Sandbox as IptablesSandbox
from xdpp.runtime.datapaths.xdp.sandbox import Sandbox as XdpSandbox
from xdpp.runtime.linux.xtables import Iptables

# What the iptables engine says where no rule decided. No rule can have these names.
BEFORE_RAW, IN_A_MATCH = "(before raw)", "(in a match)"

Counters = dict[str, tuple[int, int]]  # packets and bytes, for each rule that has any


class Engine(Protocol):
    """Starts from empty state at time zero. Times are in nanoseconds."""

    def run(self, frame: bytes, *, established: bool = False, reply: bool = False) -> Outcome: ...

    def wait(self, duration: int) -> None: ...

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None: ...

    def counters(self) -> Counters: ...


class ReferenceEngine:
    def __init__(self, policy: Policy) -> None:
        self._interpreter = Interpreter(policy)

    def run(self, frame: bytes, *, established: bool = False, reply: bool = False) -> Outcome:
        return self._interpreter.run_frame(frame, established=established, reply=reply)

    def wait(self, duration: int) -> None:
        self._interpreter.now += duration

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None:
        members, now = self._interpreter.sets[set_name], self._interpreter.now
        for prefix in prefixes:
            members.add(prefix, duration, now, by_operator=True)

    def counters(self) -> Counters:
        sizes = self._interpreter.bytes
        return {name: (count, sizes[name]) for name, count in self._interpreter.packets.items()}


class XdpEngine:
    """The object that `apply` would install, run by the kernel on frames that go nowhere."""

    def __init__(self, policy: Policy | Build) -> None:
        build = _built(policy, with_xdp=True)
        with kernel_errors("run the xdp engine"):
            self.sandbox = XdpSandbox(build)
        self._runts = (0, 0)

    def run(self, frame: bytes, *, established: bool = False, reply: bool = False) -> Outcome:
        if len(frame) < 14:  # the kernel will not run a program on less than an Ethernet header
            self._runts = self._runts[0] + 1, self._runts[1] + len(frame)
            return Outcome(Verdict.DROP, MALFORMED)
        with kernel_errors("run a frame through the xdp engine"):
            verdict, rule = self.sandbox.run(frame, established=established, reply=reply)
        return Outcome(Verdict(verdict), rule, self.sandbox.target(), self.sandbox.wrapped)

    def wait(self, duration: int) -> None:
        self.sandbox.now += duration

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None:
        self.sandbox.dynamic_set(set_name).add(prefixes, duration)

    def counters(self) -> Counters:
        found = {name: (each.packets, each.bytes) for name, each in self.sandbox.counters().items()}
        packets, size = found[MALFORMED]
        found[MALFORMED] = packets + self._runts[0], size + self._runts[1]
        return {name: counts for name, counts in found.items() if counts[0]}


class IptablesEngine:
    """The rules that `apply --mode iptables` would install, run by netfilter on real frames.

    It leaves out the rules that are unable, and runs on the real clock.
    """

    keeps_time = False

    def __init__(self, policy: Policy | Build, variant: str | None = None) -> None:
        build = _built(policy, with_xdp=False)
        self.fallback = build.manifest.iptables
        self.fidelity = {rule.name: rule.fidelity for rule in self.fallback.rules}
        self._unseen: Counters = {}
        with kernel_errors("run the iptables engine"):
            self.sandbox = IptablesSandbox(build, Iptables.chosen(variant))

    def run(self, frame: bytes, *, established: bool = False, reply: bool = False) -> Outcome:
        """The rule is BEFORE_RAW if the kernel drops the frame first, or holds it to reassemble."""
        delivered = delivery.as_received(frame)
        if delivered is delivery.NOT_IP:
            return self._count_unseen(Outcome(Verdict.PASS, NON_IP), frame)
        with kernel_errors("run a frame through the iptables engine"), ExitStack() as sockets:
            if established and self.fallback.reassembles and (ends := delivery.ends(frame)):
                with suppress(OSError):  # no socket can have these ends
                    sockets.enter_context(self.sandbox.connected(*ends))
            result = self.sandbox.run(delivered) if delivered else None
        if result is None:
            return self._count_unseen(Outcome(Verdict.DROP, BEFORE_RAW), frame)
        verdict, rule = result
        return Outcome(Verdict(verdict), rule or IN_A_MATCH)

    def can_send(self, frame: bytes) -> bool:
        """Whether its addresses are all from the documentation and benchmarking ranges."""
        return delivery.has_test_addresses(frame)

    def wait(self, duration: int) -> None:
        """Does nothing: netfilter's clock cannot be set."""

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None:
        with self.sandbox.dynamic_set(set_name) as members:
            members.add(prefixes, duration)

    def counters(self) -> Counters:
        sizes = self.sandbox.bytes
        return {name: (n, sizes[name]) for name, n in self.sandbox.packets.items()} | self._unseen

    def reset(self) -> None:
        self._unseen = {}
        with kernel_errors("reset the iptables engine"):
            self.sandbox.reset()

    def _count_unseen(self, outcome: Outcome, frame: bytes) -> Outcome:
        packets, size = self._unseen.get(outcome.rule, (0, 0))
        self._unseen[outcome.rule] = packets + 1, size + len(frame)
        return outcome


def make_engine(name: str, policy: Policy) -> Engine:
    if name not in ENGINES:
        raise XdppError(f"there is no engine `{name}`", "the engines are " + ", ".join(ENGINES))
    if name != "iptables":
        return ReferenceEngine(policy) if name == "reference" else XdpEngine(policy)
    engine = IptablesEngine(policy)
    if unable := differences(engine.fallback.rules, UNABLE):
        message = "\n  ".join(["iptables cannot express these rules:", *unable])
        raise XdppError(message, "change them, or use another engine")
    return engine


def _built(policy: Policy | Build, *, with_xdp: bool) -> Build:
    if isinstance(policy, Build):
        return policy
    return build_program(optimized_program(policy), with_xdp=with_xdp)
