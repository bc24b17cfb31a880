"""Cases in which Linux 6.1 steers and forwards, and its tracepoints count what is lost."""

from random import Random

from tests.runtime.forwarding.frames import too_big
from tests.support import large
from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.commands.engines import ReferenceEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program

POLICY = """
set web = { 203.0.113.11, 2001:db8:1::11 }
rule web:  balance web if dst in { 192.0.2.80, 2001:db8:80::1 }
rule tap:  redirect "eth1" if udp and dport == 9
rule cpu:  steer cpus { 0 } queue 64 if udp and dport == 53
"""
# The guest has one CPU, so these can only be replayed.
SPREADING = """
set web = { 203.0.113.11-203.0.113.13 }
rule flow: steer cpus { 0-2, 5 } if dport == 1
rule src:  steer cpus { 0-2 } by src if dport == 2
rule turn: steer cpus { 0-2 } by turn if dport == 3
set six = { 2001:db8:1::11 }
rule vx4:  balance web via vxlan 7 if ttl < 40
rule vx6:  balance six via vxlan 7 if ttl < 80
rule ip4:  balance web via ipip from 198.18.7.0/24 if ttl < 120
rule ip6:  balance six via ipip if ttl < 160
rule web:  balance web
"""
COSTLY = """
dynamic set bans size 3
rule cookie: syncookie if syn and established over 1/s per src/32/128, dst/32/128, sport, dport log
rule ban: ban bans for 1s if src not in bans over 255 ports in 1s per src/32/128 track 100 log
"""
FRAMES = [
    frame_of("tcp 198.18.0.1:4000 > 192.0.2.80:80"),
    frame_of("tcp [2001:db8:a::1]:4000 > [2001:db8:80::1]:80"),
    frame_of("udp 198.18.0.1:4000 > 192.0.2.1:9"),
    frame_of("udp 198.18.0.1:4000 > 192.0.2.1:53"),
    too_big("198.18.0.9", frame_of("tcp 192.0.2.80:80 > 198.18.0.1:4000")),
    too_big("2001:db8:f::1", frame_of("tcp [2001:db8:80::1]:80 > [2001:db8:a::1]:4000")),
]


def case_for(text, *, is_live):
    policy, random = policy_of(text), Random(1)
    frames = FRAMES + [f for f in (random_frame(policy, random) for _ in range(30)) if len(f) >= 14]
    outcomes = map(ReferenceEngine(policy).run, frames)
    case = "choose_targets", build_program(optimize(policy)).files, frames, is_live
    return case, [[each.verdict.value, each.rule, each.target] for each in outcomes]


def cases_for(is_old_clang):
    """What the guest runs, each with the outcomes that it must get."""
    found = {
        "spreading": case_for(SPREADING, is_live=False),
        "inlined": case_for(POLICY + COSTLY, is_live=True),
    }
    if is_old_clang:  # the deepest stack that any policy has, with a hash and a route on top
        deepest = (
            POLICY
            + large.everything_in_one_chunk()
            + "rule last: balance web via vxlan 7 if ttl == 77"
        )
        found["deepest"] = case_for(deepest, is_live=True)
    return found


def live_cases():
    files = build_program(optimize(policy_of(POLICY))).files
    return {f"forward {mode}": ("forward", files, mode, FRAMES) for mode in ("native", "generic")}


def assert_forwarded(results):
    # The far end has no GRO, which this kernel cannot say beforehand; so native mode loses all, but
    # for a packet to each backend that may go by the relay.
    for mode, counts in (("native", range(3)), ("generic", [5])):
        status = results[f"forward {mode}"]["status"]
        assert status["untraced"] is None
        assert status["cpus"] == [
            {"cpu": 0, "queue": 64, "enqueued": 1, "dropped": 0, "processed": 1}
        ]
        assert status["devices"] in [[{"name": "eth1", "sent": n, "failed": 5 - n}] for n in counts]
        assert [pool["backends"][0]["packets"] for pool in status["pools"]] == [2, 2]
        assert results[f"forward {mode}"]["kept"] == [2, 0]
