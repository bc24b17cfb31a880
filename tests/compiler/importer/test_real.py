"""Rules that remember, against real netfilter; and real ufw with real connections."""

import os
import shutil
import socket
import sys

import pytest

from tests.compiler.importer.support import DNS, SSH, Import, Netfilter, saved
from tests.support.iptables import VARIANTS
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6
from tests.support.tools import UNPACKED, tool
from xdpp.rulesets.iptables import read_hooks

pytestmark = pytest.mark.kernel

_COUNT = "-m recent --update --seconds 600 --hitcount 4"


@pytest.mark.parametrize(
    "rules",
    [
        f"-A INPUT -m recent --set\n-A INPUT {_COUNT} -j DROP",
        f"-A INPUT {_COUNT} -j DROP\n-A INPUT -m recent --set -j ACCEPT",
        f"-A INPUT {_COUNT} -m recent --set -j DROP\n-A INPUT -p tcp --dport 23 -j DROP",
        "-A INPUT -m limit --limit 1/hour --limit-burst 7 -j ACCEPT\n-A INPUT -j DROP",
        "-A INPUT -m hashlimit --hashlimit-above 1/hour --hashlimit-mode srcip,dstport "
        "--hashlimit-burst 2 --hashlimit-srcmask 31 --hashlimit-name a -j DROP",
        "-A INPUT -m recent --update --seconds 600 --mask 255.255.255.254 -j DROP\n"
        "-A INPUT -p tcp --dport 23 -m recent --set --mask 255.255.255.254 -j DROP",
    ],
)
def test_a_burst_gets_the_same_verdicts(rules):
    ends = [
        (source, port)
        for port in (22, 23, 22, 80)
        for source in (1, 2, 3, 2, 4)
        if source < 4 or port != 23
    ]
    packets = [f"tcp 198.18.0.{source}:4000 > 203.0.113.1:{port} syn" for source, port in ends]
    with Netfilter() as netfilter:
        made = Import(netfilter.load(saved(rules))[0])
        theirs = list(map(netfilter.passes, packets))
    assert list(map(made.passes, packets)) == theirs
    assert len(set(theirs)) == 2


def start_ufw(machine, folder, *commands):
    """A copy of its package is its root, and it loads no module and sets no sysctl."""
    root = folder / "ufw"
    for part in ("etc/ufw", "etc/default", "lib/ufw", "usr/share/ufw"):
        shutil.copytree(UNPACKED / part, root / part)
    (root / "usr/sbin").mkdir()
    for each in (*root.glob("usr/share/ufw/iptables/*.rules"), root / "usr/share/ufw/ufw.conf"):
        (root / "etc/ufw" / each.name).write_bytes(each.read_bytes())
    with (root / "etc/default/ufw").open("a") as defaults:
        defaults.write('IPT_SYSCTL=""\nIPT_MODULES=""\n')
    for name in (f"ip{n}tables{job}" for n in ("", "6") for job in ("", "-restore")):
        (root / "usr/sbin" / name).symlink_to(tool(name))
    ufw = [sys.executable, tool("ufw"), f"--rootdir={root}", f"--datadir={root}"]
    environment = os.environ | {"PYTHONPATH": str(UNPACKED / "usr/lib/python3/dist-packages")}
    for command in (*commands, "--force enable"):
        machine.run(*ufw, *command.split(), env=environment)


@pytest.mark.slow
def test_the_policy_of_ufws_rules_lets_in_what_ufw_does(net, tmp_path):
    denied = [f"deny from {each[2]}" for each in (CLIENTS4, CLIENTS6)]
    start_ufw(net.host, tmp_path, *denied, "limit 22/tcp", "allow 80,443/tcp", "allow 53/udp")
    for host in (HOST4, HOST6):
        for port in (22, 80, 3306):
            net.host.socket(host, socket.SOCK_STREAM, port).listen(99)

    def connects(machine, source, *server):
        client = machine.socket(source, socket.SOCK_STREAM)
        client.settimeout(0.5)
        return client.connect_ex(server) == 0

    def survey(number):
        found = []
        for host, clients in ((HOST4, CLIENTS4), (HOST6, CLIENTS6)):
            ports = (80, 3306, *[22] * 6)
            found += [connects(net.client, clients[number], host, port) for port in ports]
            found.append(connects(net.client, clients[2], host, 80))
            outside = net.client.socket(clients[number], socket.SOCK_STREAM)
            outside.listen()
            found.append(connects(net.host, host, *outside.getsockname()[:2]))
            found.append(net.client.run("ping", "-c1", "-s4000", host, check=False).returncode == 0)
        return found

    by_ufw = survey(0)
    assert by_ufw == [True, False, *[True] * 5, False, False, True, True] * 2
    paths = [tmp_path / name for name in ("iptables", "ip6tables")]
    for path in paths:
        path.write_text(net.host.run(f"{path.name}-save").stdout)
        net.host.run(
            f"{path.name}-restore", input="*filter\n:INPUT ACCEPT\n:OUTPUT ACCEPT\nCOMMIT\n"
        )
    imported = net.host.xdpp("import", *paths, "--dev", "eth0", check=False)
    assert imported.returncode == 1
    assert survey(3) == [True] * len(by_ufw)  # with neither
    net.apply(imported.stdout)
    assert survey(1) == by_ufw


@pytest.mark.parametrize(
    ("typed", "packet"),
    [
        ("-p ipip", "94 {} > {}"),
        ("-p ipencap", "4 {} > {}"),
        ("-p icmp --icmp-type host-prohibited", "icmp {} > {} type 3 code 10"),
        ("-p icmp --icmp-type precedence-cutoff", "icmp {} > {} type 3 code 15"),
        ("-p icmp -m iprange ! --src-range 198.18.0.9-198.18.0.1", "icmp {} > {}"),
        (
            "-m hashlimit -m udp -p udp --dport 9 --hashlimit 6000/s --hashlimit-name a",
            "udp {}:9 > {}:9",
        ),
        ("-p udp -m limit --limit 6000/s", "udp {}:9 > {}:9"),
        ("-p udp ! --dport 80:22", "udp {}:9 > {}:53"),
        ("-p udp -m hashlimit --hashlimit 9/s --hashlimit-name #a", "udp {}:9 > {}:9"),
        ("-p udp ! -i -x", "udp {}:9 > {}:9"),
    ],
)
def test_a_typed_rule_means_what_iptables_makes_of_it(typed, packet):
    rules, packet = saved(f"-A INPUT {typed} -j ACCEPT", "DROP"), packet.format("198.18.0.5", HOST4)
    with Netfilter("legacy") as netfilter:
        assert Import(netfilter.load(rules)[0]).statements == Import(rules).statements
        assert netfilter.passes(packet)
    assert Import(rules).passes(packet)


@pytest.mark.parametrize(
    "comment", ["two\nlines", "a\rb", "see --comment ", 'a"\n-A INPUT -j DROP\n']
)
def test_a_comment_of_several_lines_stays_with_its_rule(comment):
    with Netfilter() as netfilter:
        for rule in (["-p", "udp", "-m", "comment", "--comment", comment], ["-p", "tcp"]):
            netfilter.machine.run("iptables-nft", "-A", "INPUT", *rule, "-j", "REJECT")
        text = netfilter.machine.run("iptables-nft-save").stdout
    made = Import(text)
    packets = DNS, SSH, "icmp 198.18.0.1 > 203.0.113.1"
    assert list(map(made.passes, packets)) == [False, False, True]
    assert text.split("\n")[made.diagnostics[-2].span.line - 1].startswith("-A INPUT -p tcp")
    hook = next(each for each in read_hooks(text, "iptables", 4) if each.name == "INPUT")
    assert [rule.action for rule in hook.chains["INPUT"]] == ["drop"] * 2  # as `doctor` reads it


def test_the_first_ct_rule_wins_over_notrack():
    rules = """*raw
-A PREROUTING -p udp -j CT --zone 1
-A PREROUTING -p udp -j NOTRACK
-A PREROUTING -f -j DROP
COMMIT
"""
    nat = saved("-A PREROUTING -p udp -j REDIRECT --to-ports 9", table="nat", chain="PREROUTING")
    with Netfilter() as netfilter:
        text, _ = netfilter.load(rules + nat + saved("-A INPUT -p udp --dport 9 -j ACCEPT", "DROP"))
        assert netfilter.passes(DNS)
    assert Import(text).passes(DNS)
    assert Import(rules).passes("udp 198.18.0.1 > 203.0.113.1 fragment later")  # CT reassembles


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("target", "policy"), [("ACCEPT", "DROP"), ("DROP", "ACCEPT")])
def test_two_negated_ports_pass_what_either_iptables_lets_in(variant, target, policy):
    rules = saved(f"-A INPUT -p udp ! --sport 1 ! --dport 2 -j {target}", policy)
    packets = [f"udp 198.18.0.1:{a} > {HOST4}:{b}" for a in (1, 9) for b in (2, 9)]
    with Netfilter(variant) as netfilter:
        made = Import(netfilter.load(rules)[0])
        theirs = set(filter(netfilter.passes, packets))
    ours = set(filter(made.passes, packets))
    assert (theirs <= ours, len(ours), made.is_exact) == (True, 3, False)
