"""Sampling on Debian's Linux 6.1, in every mode."""

import pytest

from tests.old_kernel.machine import run_cases
from tests.support.files import policy_of
from tests.support.network import frame_of
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program

pytestmark = [pytest.mark.kernel, pytest.mark.slow]

MODES = [("native", "nft"), ("generic", "nft"), ("iptables", "nft"), ("iptables", "legacy")]
PACKETS = {
    "dns": "udp 198.18.0.1:4000 > 203.0.113.1:53",
    "jumbo": "udp 198.18.0.1:4000 > 203.0.113.1:54 length 9000",
    "default": "tcp [2001:db8:5::9]:4000 > [2001:db8:1::1]:23 syn",
}


def test_samples_have_their_rules_and_weights(tmp_path):
    policy = policy_of("rule dns: drop if dport == 53\nrule jumbo: drop if length > 1500")
    files, frames = build_program(optimize(policy)).files, list(map(frame_of, PACKETS.values()))
    cases = {" ".join(mode): ("sample", files, *mode, frames) for mode in MODES}
    whole = [[rule, 1, frame[:1600].hex()] for rule, frame in zip(PACKETS, frames, strict=True)]
    for name, result in run_cases(cases, tmp_path, with_netfilter=True).items():
        assert (result["few"], result["counted"]) == (whole, 10_003), name
        assert result["flood"][1] == pytest.approx(10_000, rel=0.25), name
