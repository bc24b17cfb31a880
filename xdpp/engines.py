"""The forms of a policy that can judge a frame, behind one interface."""

from collections.abc import Sequence
from typing import Protocol

from xdpp.compiler.model.policy import MALFORMED, Policy, Verdict
from xdpp.compiler.model.prefix import Prefix
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.reference.interpreter import Interpreter, Outcome
from xdpp.errors import XdppError, kernel_errors
from xdpp.policies import build_program
from xdpp.runtime.build import Build

Counters = dict[str, tuple[int, int]]  # packets and bytes, for each rule that has any


class Engine(Protocol):
    """Starts from empty state at time zero. Times are in nanoseconds."""

    def run(self, frame: bytes, *, established: bool = False) -> Outcome: ...

    def wait(self, duration: int) -> None: ...

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None: ...

    def counters(self) -> Counters: ...


class ReferenceEngine:
    def __init__(self, policy: Policy) -> None:
        self._interpreter = Interpreter(policy)

    def run(self, frame: bytes, *, established: bool = False) -> Outcome:
        return self._interpreter.run_frame(frame, established=established)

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
        from xdpp.runtime.xdp.sandbox import Sandbox

        build = build_program(optimize(policy)) if isinstance(policy, Policy) else policy
        with kernel_errors("run the xdp engine"):
            self.sandbox = Sandbox(build)
        self._runts = (0, 0)

    def run(self, frame: bytes, *, established: bool = False) -> Outcome:
        if len(frame) < 14:  # the kernel will not run a program on less than an Ethernet header
            self._runts = self._runts[0] + 1, self._runts[1] + len(frame)
            return Outcome(Verdict.DROP, MALFORMED)
        with kernel_errors("run a frame through the xdp engine"):
            verdict, rule = self.sandbox.run(frame, established=established)
        return Outcome(Verdict(verdict), rule)

    def wait(self, duration: int) -> None:
        self.sandbox.now += duration

    def add(self, set_name: str, prefixes: Sequence[Prefix], duration: int | None) -> None:
        self.sandbox.dynamic_set(set_name).add(prefixes, duration)

    def counters(self) -> Counters:
        found = {name: (each.packets, each.bytes) for name, each in self.sandbox.counters().items()}
        packets, size = found[MALFORMED]
        found[MALFORMED] = packets + self._runts[0], size + self._runts[1]
        return {name: counts for name, counts in found.items() if counts[0]}


def make_engine(name: str, policy: Policy) -> Engine:
    if name not in ("reference", "xdp"):
        raise XdppError(f"there is no engine `{name}`", "the engines are reference and xdp")
    return ReferenceEngine(policy) if name == "reference" else XdpEngine(policy)
