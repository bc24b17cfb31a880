"""`doctor` on a host that lacks something: a helper, a module, a tool or a privilege."""

import json
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.doctoring import PLAIN, build_of, install, problems, serve, talks
from tests.support.files import ROOT
from tests.support.network import CLIENTS4, HOST4
from xdpp.artifact.build import MANIFEST, seal
from xdpp.commands.apply import build_at
from xdpp.common.errors import XdppError
from xdpp.compiler.backends.xdp.clang import find_clang
from xdpp.runtime.datapaths.protocols import Request
from xdpp.runtime.doctor import examine
from xdpp.runtime.lifecycle import changes
from xdpp.runtime.linux.bpf.features import PASS_EVERYTHING
from xdpp.runtime.linux.bpf.handles import Link, Program
from xdpp.runtime.linux.interfaces import find_interfaces
from xdpp.runtime.linux.xtables import find_tool

pytestmark = pytest.mark.kernel

COOKIES = "rule web: syncookie always if tcp and dport == 80"
NOTRACK = "notrack if udp and dport == 53"
STATEFUL = f"""
dynamic set bans
rule banned: drop if src in bans and not established
rule scan:   ban bans for 1m if syn over 3 ports in 1s per src log
rule slow:   drop if udp over 5/s per src
{COOKIES}
{NOTRACK}
"""
XDPP = sys.executable, "-m", "xdpp"


def altered(build, suffix, old, new):
    """With something that no kernel has in place of something that this one has."""
    files = {name: content for name, content in build.files.items() if name != MANIFEST}
    (name,) = (name for name in files if name.endswith(suffix))
    assert old in files[name]
    return seal(build.manifest, files | {name: files[name].replace(old, new)})


def faults(net, build, mode):
    with net.host.namespace.entered():
        found = examine(find_interfaces("eth0"), build, mode)
    return [each for each in found if each.level != "ok"]


def force(net, build, mode):
    with net.host.namespace.entered():
        return changes.apply(Request(build, find_interfaces("eth0"), mode, True))[0]


def doctor(net, *arguments, under=()):
    command = *under, *XDPP, "doctor", "--dev", "eth0", "--format", "json", *arguments
    findings = json.loads(net.host.run(*command, check=False).stdout)["findings"]
    return {
        each["check"]: each for each in findings if each["level"] != "ok" or not each["checked"]
    }


def without(capability):
    return "setpriv", f"--bounding-set=-{capability}", f"--inh-caps=-{capability}"


@contextmanager
def hidden(folder):
    """In the tests' own mount namespace."""
    subprocess.run(["mount", "-t", "tmpfs", "empty", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def test_the_version_of_the_kernel_decides_nothing(net, tmp_path):
    old = "setarch", "--uname-2.6"
    assert net.host.run(*old, "uname", "-r").stdout.startswith("2.6.")
    build_of(PLAIN).write(tmp_path / "good")
    assert doctor(net, tmp_path / "good", under=old) == {}
    leave = PASS_EVERYTHING[8:]
    altered(build_of(PLAIN), ".bpf.o", leave, bytes([0xBF, *bytes(7)])).write(tmp_path / "bad")
    refusal = net.host.run(*old, *XDPP, "apply", tmp_path / "bad", "--dev", "eth0", check=False)
    assert "verifier refused" in refusal.stderr


def test_a_helper_that_the_kernel_lacks_is_named(net):
    lookup, unknown = (struct.pack("<Bxxxi", 0x85, number) for number in (1, 9999))
    build = altered(build_of(PLAIN), ".bpf.o", lookup, unknown)
    for mode, level in (("auto", "warning"), ("native", "error")):
        (finding,) = faults(net, build, mode)
        assert (finding.check, finding.level, "9999" in finding.message) == ("kernel", level, True)
    with pytest.raises(XdppError, match=r"lacks a BPF helper .* 9999"):
        force(net, build, "native")
    assert force(net, build, "auto").mode == "iptables"


@pytest.mark.parametrize("variant", ["nft", "legacy"])
@pytest.mark.parametrize(
    ("mode", "suffix", "old", "new", "named"),
    [
        ("iptables", ".iptables", b"-m hashlimit", b"-m nothing", "the match `nothing`"),
        ("iptables", ".ipset", b"hash:net,port", b"hash:nothing", "the ipset type `hash:nothing`"),
        ("native", ".ip6tables", b"-j CT --notrack", b"-j NOTHING", "the target `NOTHING`"),
    ],
)
def test_an_extension_that_the_host_lacks_is_named(
    net, monkeypatch, variant, mode, suffix, old, new, named
):
    monkeypatch.setenv("XDPP_IPTABLES", variant)
    serve(net)
    assert problems(net, STATEFUL, mode) == {}
    build = altered(build_of(STATEFUL), suffix, old, new)
    (finding,) = faults(net, build, mode)
    assert (finding.check, finding.level, named in finding.message) == ("modules", "error", True)
    with pytest.raises(XdppError):
        force(net, build, mode)


@pytest.mark.parametrize("example", ["web", "dns", "game", "edge"])
def test_the_examples_lack_no_extension(net, example):
    build = build_at(ROOT / f"examples/{example}.xdpp", "iptables")
    assert {each.check for each in faults(net, build, "iptables")} <= {"listener"}


@pytest.mark.parametrize("variant", ["nft", "legacy"])
@pytest.mark.parametrize("mode", ["native", "iptables"])
def test_examining_changes_nothing_in_the_kernel(net, monkeypatch, variant, mode):
    def everything():
        script = (
            "cat /proc/net/ip*_tables_names /proc/net/nf_conntrack; nft list ruleset; ipset list"
        )
        return net.host.run("sh", "-ec", script).stdout

    monkeypatch.setenv("XDPP_IPTABLES", variant)
    serve(net)
    net.host.ip(f"address change {HOST4}/24 dev eth0 valid_lft 600 preferred_lft 600")
    assert problems(net, STATEFUL, mode) == {}
    assert talks((net.client, CLIENTS4[0]), (net.host, HOST4, 81))  # conntrack would note it
    assert everything() == ""
    net.host.run("iptables-legacy", "-A", "INPUT", "-p", "sctp", "-j", "DROP")
    assert (problems(net, STATEFUL, mode), everything()) == ({}, "filter\n")


def test_another_program_is_named_without_cap_sys_admin(net, tmp_path):
    with net.host.namespace.entered():
        other = Program.assembled("other", PASS_EVERYTHING)
        link = Link.attach(other, socket.if_nametoindex("eth0"), 2)
    build_of(PLAIN).write(tmp_path / "build")
    limited, said = without("sys_admin"), f"another XDP program: id {other.id}"
    assert said in doctor(net, under=limited)["other-xdp"]["message"]
    for words in (["status"], ["apply", tmp_path / "build"], ["detach"], ["set", "list", "bans"]):
        result = net.host.run(*limited, *XDPP, *words, "--dev", "eth0", check=False)
        assert (said in result.stderr, "needs root" in result.stderr) == (True, False), words
    beside = "apply", tmp_path / "build", "--dev", "eth0", "--mode", "iptables"
    assert "is on" in net.host.run(*limited, *XDPP, *beside).stdout
    assert not doctor(net, under=limited)["modules"]["checked"]
    link.detach()


def test_a_process_that_may_not_load_programs(net, tmp_path):
    build_of(PLAIN).write(tmp_path / "build")
    native = tmp_path / "build", "--mode", "native"
    for capabilities, check in (("sys_admin,-bpf", "kernel"), ("sys_admin,-perfmon", "privileges")):
        found = doctor(net, *native, under=without(capabilities))
        assert {name: each["level"] for name, each in found.items()} == {check: "error"}
        assert "CAP_" in found[check]["fix"]


def test_cookies_need_btf(net):
    serve(net)
    build_of(COOKIES)
    with hidden("/sys/kernel/btf"):
        assert "BTF" in problems(net, COOKIES)["kernel"].message
        assert (problems(net), install(net, COOKIES, "native")) == ({}, None)


def test_iptables_is_needed_only_by_its_mode_and_by_notrack(net, monkeypatch):
    for text, mode in ((PLAIN, "auto"), (NOTRACK, "auto"), (PLAIN, "iptables")):
        build_of(text), build_of(text, mode)
    folder = Path(find_tool("iptables-restore")).parent
    with hidden(folder):
        assert (problems(net), install(net)) == ({}, "native")
        for text, mode in ((PLAIN, "iptables"), (NOTRACK, "native")):
            (finding,) = faults(net, build_of(text), mode)
            assert (finding.check, finding.level) == ("iptables", "error")
            assert install(net, text, mode) is None


def test_a_clang_that_is_old_or_cannot_compile(net, monkeypatch, tmp_path, policy_file):
    named = tmp_path / "clang-13"
    named.write_text(f'#!/bin/sh\nexec {find_clang()} "$@"\n')
    named.chmod(0o755)
    monkeypatch.setenv("XDPP_CLANG", str(named))
    finding = doctor(net, policy_file(PLAIN))["clang"]
    assert (finding["level"], "needs 14" in finding["message"]) == ("warning", True)
    monkeypatch.setenv("XDPP_CLANG", "false")
    assert doctor(net, policy_file(PLAIN))["clang"]["level"] == "error"
    assert doctor(net, policy_file(PLAIN), "--mode", "iptables") == {}
