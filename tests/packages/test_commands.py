"""Each command from the packages, with Debian's libraries."""

import json
import re
import subprocess
import sys

import pytest

from tests.packages.debian import run
from tests.support.files import ROOT
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, wait_until
from tests.support.operating import NEW, OLD, SETS, blocking
from xdpp.cli import cli
from xdpp.cli.group import RUNTIME_COMMANDS

pytestmark = pytest.mark.kernel

# Those that lean on numpy, click, rich, prometheus-client, pyelftools and Hypothesis.
SUITE = [
    *(f"commands/test_{each}.py" for each in ("lockout", "log", "sample", "top", "verify")),
    *(f"runtime/xdp/test_{each}.py" for each in ("large_dynamic_sets", "list_changes", "meters")),
    *("artifact", "cli/test_help.py", "cli/test_progress.py", "runtime/replies/test_table.py"),
    *("runtime/forwarding/test_connections.py", "runtime/lifecycle/test_set_files.py"),
    "../examples/test_web_policy.py",
]


def test_the_runtime_with_no_recommended_package(serve, minimal, host):
    server, net = serve(minimal), host.net
    logged = blocking(0, SETS) + "rule seen: count if dport == 53 over 1/h per src log"
    old, new = (server.root.put(host.build(text)) for text in (logged, NEW))
    assert "clang" not in server.xdpp("doctor").stdout
    assert "nothing is wrong" in server.xdpp("doctor", old).stdout
    ssh = f"SSH_CONNECTION={CLIENTS4[0]} 4000 {HOST4} 22"
    refusal = server.run("env", ssh, "xdpp", "apply", old, "--dev", "eth0", check=False)
    assert (refusal.returncode, "would drop this SSH" in refusal.stderr) == (2, True)
    server.xdpp("apply", old, "--dry-run")
    assert host.blocked() == set()

    server.xdpp("apply", old)
    assert "package `xdpp`" in server.xdpp("apply", new, "--confirm", "10m").stderr  # for a diff
    assert host.blocked() == {1}
    server.xdpp("confirm")
    server.xdpp("rollback")
    assert host.blocked() == {0}

    server.root.write("srv/list", f"{CLIENTS4[2]}\n")
    server.xdpp("set", "replace", "bans", "--from", "/srv/list")
    server.xdpp("set", "stream", "bans", input=f"{CLIENTS6[2]}\n")
    assert host.blocked() == {0, 2}
    assert CLIENTS6[2] in server.xdpp("set", "list", "bans").stdout
    server.xdpp("set", "flush", "bans")
    assert host.blocked() == {0}

    net.inject(*[f"udp 198.18.0.1:9 > {HOST4}:53"] * 3)
    wait_until(lambda: net.packets("seen") == 2)
    assert "198.18.0.1" in server.xdpp("log", "--count", "1").stdout
    assert "198.18.0.1" in server.xdpp("top", "--once").stdout
    assert 'xdpp_up{interface="eth0"} 1' in server.xdpp("metrics").stdout
    assert json.loads(server.xdpp("status", "--format", "json").stdout)["mode"] == "native"
    server.xdpp("sample", "--for", "1s", "--pcap", "/srv/sample.pcap")
    assert (server.root.path / "srv/sample.pcap").stat().st_size >= 24
    assert "on already" in server.xdpp("restore").stdout
    code = "import xdpp, xdpp.captures; print(xdpp.detach('eth0'))"
    assert (server.run("python3", "-c", code).stdout, host.blocked()) == ("['eth0']\n", set())


def test_the_runtime_balances_and_drains(serve, minimal, host):
    server = serve(minimal)
    host.net.host.sysctl("net.ipv4.conf.eth0.forwarding", 1)
    text = "set pool = { 203.0.113.2, 203.0.113.3 }\nrule web: balance pool if tcp and dport == 80"
    build = server.root.put(host.build(text))
    words = "xdpp", "run", build, "--dev", "eth0", "--health-port", "80"
    running = server.start(*words, stderr=subprocess.PIPE, text=True)
    assert any("is out" in line for line in running.stderr)
    running.terminate()
    assert running.wait() == 0
    for verb, is_draining in (("drain", [True, False]), ("undrain", [False, False])):
        server.xdpp(verb, "203.0.113.2", *["--force"] * (verb == "drain"))
        (pool, *_) = host.net.status().forwarding.pools
        assert [each.draining for each in pool.backends] == is_draining


def test_what_needs_the_compiler_names_its_package(serve, minimal):
    server = serve(minimal)
    server.root.write("srv/edge.xdpp", OLD)
    calls = [[name, "/srv/edge.xdpp"] for name in set(cli.commands) - RUNTIME_COMMANDS]
    calls += ([name, "/srv/edge.xdpp", "--dev", "eth0"] for name in ("apply", "doctor", "run"))
    for words in calls:
        result = server.run("xdpp", *words, check=False)
        assert (result.returncode, "install the package `xdpp`" in result.stderr) == (2, True), (
            words
        )


def test_the_compiler(serve, full, host):
    server = serve(full)
    examples = "/usr/share/doc/xdpp/examples"
    server.run("sh", "-c", f"xdpp check {examples}/*.xdpp && xdpp fmt --check {examples}/*.xdpp")
    for name, text, blocked in (("old", OLD, {0}), ("new", NEW, {1})):
        server.root.write(f"srv/{name}.xdpp", text)
        said = server.xdpp("apply", f"/srv/{name}.xdpp").stdout
        assert host.blocked() == blocked
    assert "Against what is live" in said
    assert "=> drop by block" in server.xdpp("explain", f"udp {CLIENTS4[1]}:1 > {HOST4}:1").stdout
    for name in cli.commands:
        server.run("xdpp", name, "--help")
    assert (
        "drop if udp" in server.run("xdpp", "import", "-", input="-A INPUT -p udp -j DROP").stdout
    )
    hello = '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    message = f"Content-Length: {len(hello)}\r\n\r\n{hello}"
    assert "renameProvider" in server.run("xdpp", "lsp", input=message, check=False).stdout

    server.root.write("srv/small.xdpp", "rule telnet: drop if dport == 23")
    refusal = server.run("xdpp", "prove", "/srv/small.xdpp", check=False)
    target = server.root.path / re.search(r"--target /(\S+) bitwuzla", refusal.stderr)[1]
    run(sys.executable, "-m", "pip", "install", "--target", target, "bitwuzla")
    server.run("xdpp", "prove", "/srv/small.xdpp")


def test_part_of_the_suite_against_the_installed_packages(serve, full):
    server = serve(full)
    server.root.install("ethtool", "iproute2", "mount", "nftables", "python3-pytest", "tcpdump")
    for name in ("bench", "examples", "pyproject.toml", "tests"):
        server.root.put(ROOT / name)
    pytest_ = "python3", "-m", "pytest", "-m", "not slow", *(f"tests/{each}" for each in SUITE)
    result = server.run("env", "-C", "/srv", *pytest_, check=False, timeout=1200)
    assert result.returncode == 0, result.stdout[-5000:]
    assert "skipped" not in result.stdout
