"""`xdpp verify`."""

import json
from dataclasses import replace

import pytest

from tests.cli.test_commands import run
from tests.runtime.xdp.test_planted_faults import plant
from tests.support import large
from tests.support.files import EXAMPLES, policy_of
from xdpp.commands.verify import Budget, verify
from xdpp.compiler.backends.iptables import backend
from xdpp.compiler.passes.optimize import optimize

pytestmark = pytest.mark.kernel

POLICY = """
rule range: drop if tcp and dport in 1000-2000
rule limit: drop if udp over 1/h burst 3 per src
rule unreachable: drop if tcp and dport == 1500
"""


def verified(engine, text=POLICY):
    (report,) = verify(optimize(policy_of(text)), [engine], seed=1, budget=Budget(sequences=30))
    return report


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_agrees_on_every_engine(path):
    report = json.loads(run("verify", path, "--seed", 1, "--budget", 10, "--format", "json")[0])
    is_unable = path.stem in ("balancer", "bastion", "containers", "gateway")  # forward, or `reply`
    fallback = "not run" if is_unable else "agrees"
    assert [(each["name"], each["result"]) for each in report["engines"]] == [
        ("optimizer", "agrees"),
        ("xdp", "agrees"),
        ("iptables", fallback),
    ]
    assert all(each["packets"] > 100 for each in report["engines"] if each["result"] == "agrees")


def test_it_holds_the_classifier_to_the_reference(monkeypatch):
    assert verified("xdp", large.five_tuples()).result == "agrees"
    plant(monkeypatch, "classifier.h", "return place + lowest_bit(bits);", "return place;")
    assert verified("xdp", large.five_tuples()).result == "disagrees"


def test_it_says_which_rules_it_fired_and_a_seed_repeats_a_run():
    report = verified("xdp")
    assert (report.result, report.not_exercised) == ("agrees", ("unreachable",))
    assert verified("xdp") == report


def test_a_fault_in_the_c_shrinks_to_one_packet(monkeypatch):
    text = POLICY + "rule link: count if ttl == 1"
    assert verified("xdp", text).result == "agrees"
    plant(monkeypatch, "match.h", "value - first <= last - first", "value - first < last - first")
    report = verified("xdp", text)
    _, line, _ = report.test.splitlines()
    assert (":2000 " in line, line.endswith("=> drop by range")) == (True, True)
    assert policy_of(POLICY + report.test).tests


def test_a_fault_in_a_meter_shrinks_to_a_test_that_the_reference_passes(monkeypatch):
    assert verified("xdp").result == "agrees"
    plant(monkeypatch, "meters.h", "moved - now > depth", "moved - now > depth + price")
    report = verified("xdp")
    assert (report.expected, report.got) == ("drop by limit", "pass by default")
    (test,) = policy_of(POLICY + report.test).tests
    assert sum(step.times for step in test.steps) == 4


def test_a_fault_in_the_iptables_rules_is_caught(monkeypatch):
    right = backend.emit

    def wrong(program):
        made = right(program)
        assert any(b"1000:2000" in content for content in made.files.values())
        files = {
            name: text.replace(b"1000:2000", b"1000:1999") for name, text in made.files.items()
        }
        return replace(made, files=files)

    assert verified("iptables").result == "agrees"
    monkeypatch.setattr(backend, "emit", wrong)
    report = verified("iptables")
    assert (report.result, ":2000 " in report.test) == ("disagrees", True)


def test_it_says_what_it_could_not_run_and_why(policy_file):
    arguments = ["verify", policy_file(POLICY), "--budget", "1s"]
    output, _ = run(*arguments, XDPP_CLANG="/nowhere")
    assert "xdp: not run: XDPP_CLANG is `/nowhere`" in output
    assert "iptables: agrees" in output
    run(*arguments, "--engine", "xdp", code=2, XDPP_CLANG="/nowhere")


def test_a_program_that_clang_refuses_fails_the_run(policy_file):
    run("verify", policy_file(POLICY), "--budget", "1", code=2, XDPP_CLANG="false")
