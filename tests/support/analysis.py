"""Short ways to ask the analysis, and to hold its examples to the reference."""

import subprocess
import sys

from tests.support.files import MemoryFiles, checked
from xdpp.commands.explain import read_packet
from xdpp.compiler.equivalence.diff.compare import compare
from xdpp.compiler.pipeline import check_policy
from xdpp.reference.interpreter import Interpreter

SAMPLE = """\
# A public web and DNS host.
set admins  = { 192.0.2.0/28, 2001:db8:a::/48 }
set local   = { 10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16 }
set blocked = file "drop.txt" min 2 except local
dynamic set offenders
let dns = udp and dport == 53

rule admins:    pass if src in admins
rule blocklist: drop if src in blocked
rule banned:    drop if src in offenders and not established
rule xmas:      drop if tcp.flags has fin|psh|urg
rule dns-flood: drop if dns over 100/s burst 200 per src
rule dns-total: drop if dns over 50000/s
rule scanners:  ban offenders for 10m if syn over 20 ports in 10s per src log
rule web:       syncookie if tcp and dport in { 80, 443 }
default pass

assert "admins can always log in": pass if src in admins and tcp and dport == 22

test "a noisy resolver is slowed, then served again" {
  udp 198.51.100.7:4000 > 203.0.113.1:53 times 200 => pass
  udp 198.51.100.7:4000 > 203.0.113.1:53 => drop by dns-flood
  wait 1s
  udp 198.51.100.7:4000 > 203.0.113.1:53 => pass
}
"""
FEED = {"drop.txt": "198.18.0.0/24\n10.0.0.0/8\n"}

# Early bytes come before late ones in a diagram, so this takes a node for each subset of them.
TANGLE = " or ".join(f'(payload at {n} == "a" and payload at {n + 100} == "b")' for n in range(40))


def read(text, **others):
    return check_policy(
        "policy.xdpp", MemoryFiles({"policy.xdpp": text, **others}), with_claims=False
    ).policy


def diff_of(old, new, **others):
    return compare(read(old, **others), read(new, **others))


def warnings_of(text, **others):
    return checked(text, **others).warnings


def slugs_of(text, **others):
    return [found.code.slug for found in warnings_of(text, **others)]


def outcome_of(policy, packet_text):
    outcome = Interpreter(policy).run(read_packet(packet_text))
    return outcome.verdict.value, outcome.rule


def xdpp(*arguments, cwd, **options):
    command = [sys.executable, "-m", "xdpp", *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert "Traceback" not in result.stderr
    return result
