"""The fallback on Debian's Linux 6.1, whose netfilter differs, and which has VLAN devices."""

from random import Random

import pytest

from tests.old_kernel.machine import run_cases
from tests.reference.test_frames import UDP, fragment, ipv4, ipv6
from tests.runtime.xdp.test_classic_faults import addressed
from tests.support.files import ROOT, policy_of
from tests.support.iptables import VARIANTS
from tests.support.network import frame_of
from xdpp.commands import policy as policies
from xdpp.commands.engines import ReferenceEngine
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.runtime.datapaths.iptables.delivery import NOT_IP, as_received, has_test_addresses

pytestmark = pytest.mark.kernel

EXACT = """
rule port:    drop if udp and dport == 80
rule syn:     drop if syn and sport > 1023
rule payload: drop if payload at 1 == "abc"
rule same:    drop if src == dst or sport == dport or payload.length == 77 or tcp.window == 9
rule listed:  drop if src in { 198.18.0.1, 198.18.1.0/24, 198.18.3.3, 2001:db8::2, 2001:db8:1::/48 }
rule ping:    pass if icmp.type == 8 or icmp6.type == 128
rule pieces:  pass if fragment
"""


def files_of(policy):
    return build_program(optimize(policy), with_xdp=False).files


@pytest.mark.slow
def test_both_variants_agree_with_the_reference_and_cover_vlan_devices(tmp_path):
    policy, random = policy_of(EXACT), Random(1)
    # The data of a later fragment, which iptables-nft on this kernel would take for ports.
    later = [ipv4(17, UDP, fragment=185), ipv6(44, fragment(17, 185 << 3) + UDP)]
    frames = [*map(addressed, later), *(random_frame(policy, random) for _ in range(150))]
    received = map(as_received, filter(has_test_addresses, frames))
    frames = [frame for frame in received if frame and frame is not NOT_IP]
    listed = frame_of("udp 198.51.100.200:4000 > 203.0.113.1:53")
    web = files_of(policies.read(ROOT / "examples/web.xdpp").policy)
    cases = {}
    for variant in VARIANTS:
        cases[variant] = ("filter_frames", files_of(policy), variant, frames)
        both = [listed, listed[:12] + b"\x81\x00\x00\x07" + listed[12:]]
        cases[f"vlan {variant}"] = ("filter_a_vlan", web, variant, both)

    results = run_cases(cases, tmp_path, with_netfilter=True)
    expected = [[each.verdict, each.rule] for each in map(ReferenceEngine(policy).run, frames)]
    for variant in VARIANTS:
        outcomes = zip(frames, results[variant]["outcomes"], expected, strict=True)
        judged = [each for each in outcomes if each[1] and each[2][1] != "malformed"]
        assert [(frame[:99].hex(), got) for frame, got, exact in judged if got != exact] == []
        assert [frame for frame, *_ in judged[:2]] == frames[:2]
        assert len(judged) > 80
        vlan = results[f"vlan {variant}"]
        assert (vlan["counted"]["blocklist"], vlan["detached"]) == (2, ["eth0"])
