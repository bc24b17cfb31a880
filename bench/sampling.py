"""What sampling costs a packet when it is off, and a flood's drop rate when it is on."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np

from bench.flood import filters
from bench.flood.sender import FLAT_OUT, Sender, forged_sources, udp_frame
from bench.flood.testbed import FORGED, Testbed
from bench.harness import Subject, measure
from bench.report import heading, row, verdict
from bench.traffic import DROP, SAMPLES, ipv4_traffic
from xdpp.artifact.build import Build
from xdpp.compiler.backends.xdp.backend import WITHOUT_SAMPLING
from xdpp.compiler.backends.xdp.clang import compile_c
from xdpp.model.names import UDP
from xdpp.runtime.datapaths.protocols import LEASE_SECONDS
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import Program
from xdpp.runtime.linux.bpf.objects import load_programs

_POLICY = f"rule flood: drop if src in {FORGED}"
_MOST_NANOSECONDS, _MOST_LOSS = 2, 0.1
_ROUNDS, _SECONDS = 5, 1.0
_SETTLING_SECONDS = 1.2


def run() -> None:
    heading("Sampling", "Without, ns", "With, ns", "Cost", "Target")
    with tempfile.TemporaryDirectory() as folder:
        build = filters.compiled(Path(folder), _POLICY)
        _when_off(Build.read(build))
        sender = Sender(Path(folder), map(udp_frame, forged_sources(20_000)))
        for mode in ("native", "generic", "iptables"):
            _when_on(build, mode, sender)


def _when_off(build: Build) -> None:
    """The kernel reports whole nanoseconds, so it takes the mean of several measurements."""
    random = np.random.default_rng(0)
    sources = random.integers(int(FORGED[0]), int(FORGED[-1]), SAMPLES)
    traffic = ipv4_traffic(sources, UDP, 4000, 9, bytes([DROP]) * SAMPLES)
    both = {"bare": Subject(_without_hook(build)), "hooked": Subject(Instance.load(build).program)}
    runs = [measure(traffic, both) for _ in range(_ROUNDS)]
    bare, hooked = (statistics.mean(each[name] for each in runs) for name in both)
    goal = verdict(f"{_MOST_NANOSECONDS} ns", hooked - bare < _MOST_NANOSECONDS)
    row("Off, against no hook", f"{bare:.1f}", f"{hooked:.1f}", f"{hooked - bare:.1f} ns", goal)


def _without_hook(build: Build) -> Program:
    files = build.files | WITHOUT_SAMPLING
    object_file = compile_c(f"{build.manifest.name}.bpf.c", files)
    return load_programs(object_file, {}, {})[0]["xdpp"]


def _when_on(build: Path, mode: str, sender: Sender) -> None:
    """One core cannot send as fast as another drops, so the rate is that of the receiver's time."""
    with Testbed() as bed:
        dropped = filters.rules(bed, build, mode, {"flood"})
        bed.host.receive_in_a_thread(bed.folder)
        costs: dict[bool, list[float]] = {False: [], True: []}
        for is_on in (False, True) * _ROUNDS:
            with _reader(bed) if is_on else nullcontext():
                costs[is_on].append(_cost(bed, sender))
            if is_on and mode != "iptables":
                time.sleep(LEASE_SECONDS)
        if dropped() < 0.99 * bed.host.frames_polled():
            raise SystemExit(f"the policy dropped {dropped():,} of {bed.host.frames_polled():,}")
    off, on = (statistics.median(costs[each]) for each in (False, True))
    # Of neighbouring rounds, since the speed of a machine drifts.
    loss = statistics.median(1 - a / b for a, b in zip(costs[False], costs[True], strict=True))
    cells = f"{off:.0f}", f"{on:.0f}", f"{loss:.1%} of the drop rate"
    row(f"On, {mode}, a real flood", *cells, verdict(f"{_MOST_LOSS:.0%}", loss < _MOST_LOSS))


def _cost(bed: Testbed, sender: Sender) -> float:
    """The receiver's ns a frame, once the sampler has adapted to the flood."""
    flood = sender.start(bed, FLAT_OUT, _SETTLING_SECONDS + _SECONDS + 0.2)
    time.sleep(_SETTLING_SECONDS)
    frames, spent = bed.host.frames_polled(), bed.host.receiving_nanoseconds()
    time.sleep(_SECONDS)
    frames, spent = bed.host.frames_polled() - frames, bed.host.receiving_nanoseconds() - spent
    sender.finish(flood)
    return spent / frames


@contextmanager
def _reader(bed: Testbed) -> Iterator[None]:
    """`xdpp sample`, on the sender's core."""
    command = [sys.executable, "-m", "xdpp", "sample", "--dev", bed.host.device, "--for", "1m"]
    pipe = subprocess.PIPE
    with bed.host.namespace.entered():
        reader = subprocess.Popen([*command, "--format", "json"], stdout=pipe, stderr=pipe)
    try:
        os.sched_setaffinity(reader.pid, {bed.client.core})
        assert reader.stderr
        reader.stderr.readline()  # it has begun
        yield
    finally:
        reader.terminate()
        summary, said = reader.communicate()
    if reader.returncode or not json.loads(summary)["samples"]:
        raise SystemExit(f"xdpp sample took no samples:\n{said.decode()}")
