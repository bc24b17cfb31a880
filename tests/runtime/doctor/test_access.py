"""`doctor` on a host that gets its address by DHCP or PPPoE, or hands addresses out."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.doctoring import build_of, install, levels, problems, suggested
from tests.support.network import HOST4, frame_of, wait_until
from xdpp.runtime.datapaths.xdp.sandbox import Sandbox

pytestmark = pytest.mark.kernel

BOGONS = """
set bogons = { 0.0.0.0/8, 10.0.0.0/8, 169.254.0.0/16, 192.168.0.0/16, fe80::/10 }
rule bogons: drop if src in bogons
"""
LEASED = f"address change {HOST4}/24 dev eth0 valid_lft 600 preferred_lft 600"
LEASED6 = "address add 2001:db8:1::5/128 dev eth0 nodad valid_lft 600 preferred_lft 600"
DISCOVER = "udp 0.0.0.0:68 > 255.255.255.255:67 length 328"
SOLICIT = "udp [fe80::2]:546 > [ff02::1:2]:547 length 120"


def dropped_and_mended(net, packet):
    """These addresses stay off the wire, so the kernel runs the program on the frame alone."""
    finding = problems(net, BOGONS)["dhcp"]
    assert Sandbox(build_of(BOGONS)).run(frame_of(packet))[0] == "drop"
    mended = f"{suggested(finding)}\n{BOGONS}"
    assert problems(net, mended) == {}
    assert Sandbox(build_of(mended)).run(frame_of(packet))[0] == "pass"
    return finding.message


def bind(net, port, address="0.0.0.0", device=None):
    made = net.host.socket(address, socket.SOCK_DGRAM, port)
    if device:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
    return made


@pytest.fixture
def run_folder(net):
    """An empty /run, in the tests' own mount namespace."""
    with ExitStack() as cleanup:
        subprocess.run(["mount", "-t", "tmpfs", "run", "/run"], check=True)
        cleanup.callback(subprocess.run, ["umount", "/run"], check=True)
        yield


def test_a_bogon_list_is_no_finding_without_dhcp(net):
    net.host.ip("address add 2001:db8:2::5/64 dev eth0 nodad valid_lft 600 preferred_lft 600")
    assert problems(net, BOGONS) == {}


@pytest.mark.parametrize(
    ("port", "address", "packet"), [(67, "0.0.0.0", DISCOVER), (547, "::", SOLICIT)]
)
def test_a_bogon_list_drops_the_requests_to_a_server_or_relay(net, port, address, packet):
    net.host.ip("link add other type veth")
    with bind(net, port, address, "other"):
        assert problems(net, BOGONS) == {}
    with bind(net, port, address, "eth0"):
        assert levels(net, BOGONS) == {"dhcp": "warning"}
    bind(net, port, address)
    assert "new clients" in dropped_and_mended(net, packet)
    assert problems(net, f"rule none: drop if udp and dport == {port}", "iptables") == {}


def test_a_router_does_not_serve_the_side_that_it_has_a_lease_from(net):
    bind(net, 67)
    net.host.ip(LEASED)
    assert problems(net, "rule zero: drop if src in 0.0.0.0/8", "iptables") == {}


def test_a_bogon_list_drops_the_answers_to_a_client(net):
    with bind(net, 68, device="eth0"):  # one that gives its address no lifetime
        assert levels(net, BOGONS) == {"dhcp": "warning"}
    net.host.ip(LEASED)
    assert "may be" in dropped_and_mended(net, f"udp 169.254.169.254:67 > {HOST4}:68 length 328")


def test_a_bogon_list_drops_the_answers_in_dhcpv6(net):
    net.host.ip(LEASED6)
    assert "2001:db8:1::5" in dropped_and_mended(net, "udp [fe80::2]:547 > [fe80::5]:546")


@pytest.mark.usefixtures("run_folder")
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("systemd/netif/leases/2", f"ADDRESS={HOST4}\nSERVER_ADDRESS=198.18.0.1\n"),
        (
            "NetworkManager/devices/2",
            f"[dhcp4]\ndhcp4.dhcp_server_identifier=198.18.0.1\ndhcp4.ip_address={HOST4}\n",
        ),
    ],
    ids=["networkd", "NetworkManager"],
)
def test_a_lease_names_the_server(net, path, text):
    lease = Path("/run", path)
    lease.parent.mkdir(parents=True)
    lease.write_text(text)
    net.host.ip(LEASED)
    assert problems(net, BOGONS) == {}

    policy, client = "rule tests: drop if src in 198.18.0.0/15", bind(net, 68)
    finding = problems(net, policy, "iptables")["dhcp"]
    assert "from 198.18.0.1, so" in finding.message
    answer = f"udp 198.18.0.1:67 > {HOST4}:68"
    assert install(net, policy, "iptables")
    net.inject(answer)
    wait_until(lambda: net.packets("tests") == 1)
    assert install(net, f"{suggested(finding)}\n{policy}", "iptables")
    net.inject(answer)
    assert client.recvfrom(1)[1] == ("198.18.0.1", 67)


def test_pppoe_passes_unread(net):
    """With a session in user space, since not every kernel that runs these tests has PPP."""
    assert problems(net, "default drop") == {}
    session = net.host.packet_socket("eth0", 0x8864)
    finding = problems(net, "default drop")["pppoe"]
    assert (finding.level, "`--dev ppp0 --mode iptables`" in finding.fix) == ("warning", True)
    assert install(net, "default drop")
    plain = frame_of(f"udp 198.18.0.1:9 > {HOST4}:9")
    wrapped = plain[:12] + bytes.fromhex("8864 1100 0001 001e 0021") + plain[14:]
    net.inject(wrapped)
    assert (session.recv(99), net.packets("non-ip")) == (wrapped, 1)
