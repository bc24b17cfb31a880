"""The kernel picks the CPU or backend that the reference does."""

from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.runtime.forwarding.frames import too_big
from tests.support.files import policy_of
from tests.support.network import endpoint, frame_of
from tests.support.properties import kernel_equals_reference, kernel_equals_reference_over_time
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.testing.policy_text import PolicyWriter, policies

pytestmark = pytest.mark.kernel

POLICY = "set web = { 203.0.113.0/27, 2001:db8:1::/123 }\nrule web: balance web"
FAMILIES = [
    ("198.51.100.7", "192.0.2.80", "198.18.0.1"),
    ("2001:db8:a::7", "2001:db8:80::1", "2001:db8:f::1"),
]


@pytest.fixture(scope="module")
def backend_of():
    policy = policy_of(POLICY)
    kernel, reference = XdpEngine(policy), ReferenceEngine(policy)

    def choose(frame):
        outcome = kernel.run(frame)
        assert outcome == reference.run(frame), frame.hex()
        return outcome.target

    return choose


@settings(max_examples=7)
@given(policies(forwarding=True), st.integers(0, 2**32))
@pytest.mark.slow
def test_kernel_equals_reference(text, seed):
    kernel_equals_reference(text, seed)


@pytest.mark.slow
def test_a_long_stateful_policy_in_chunks_equals_reference():
    writer = PolicyWriter(Random(5), stateful=True, forwarding=True)
    kernel_equals_reference_over_time(writer.policy(40, 40), 5)


@pytest.mark.parametrize(("client", "service", "router"), FAMILIES)
@pytest.mark.parametrize("kind", ["tcp", "udp", "udp fragment first"])
def test_an_icmp_error_follows_the_flow_that_it_is_about(backend_of, client, service, router, kind):
    protocol, _, piece = kind.partition(" ")
    chosen = set()
    for port in range(1000, 1040):
        ends = endpoint(client, port), endpoint(service, 443)
        backend = backend_of(frame_of(f"{protocol} {ends[0]} > {ends[1]}"))
        reply = frame_of(f"{protocol} {ends[1]} > {ends[0]} length 1500 {piece}")
        assert backend_of(too_big(router, reply)) == backend
        chosen.add(backend)
    assert len(chosen) > 10


@pytest.mark.parametrize(("client", "service", "router"), FAMILIES)
def test_a_cut_or_damaged_quote_is_read_alike(backend_of, client, service, router):
    random, ends = Random(1), f"{endpoint(service, 443)} > {endpoint(client, 4000)}"
    for piece in ("", "fragment first", "fragment later"):
        reply = frame_of(f"udp {ends} length 400 {piece}")
        for size in (*range(70), 300):
            frame = bytearray(too_big(router, reply, size))
            assert backend_of(bytes(frame) + b"padding")
            for _ in range(min(size, 5)):
                frame[len(frame) - size + random.randrange(min(size, 44))] = random.randrange(256)
                assert backend_of(bytes(frame))


@pytest.mark.parametrize(("client", "service"), [each[:2] for each in FAMILIES])
def test_the_pieces_of_a_datagram_stay_together(backend_of, client, service):
    ends = (f"{endpoint(client, port)} > {endpoint(service, 53)}" for port in range(1000, 1020))
    firsts = {backend_of(frame_of(f"udp {each} fragment first")) for each in ends}
    assert firsts == {backend_of(frame_of(f"udp {client} > {service} fragment later"))}
