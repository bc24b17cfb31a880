"""For random rulesets, real iptables and the imported policy judge the same packets."""

from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tests.compiler.importer.rulesets import StatefulWriter, Writer
from tests.compiler.importer.support import Import, Netfilter
from tests.support.iptables import VARIANTS
from xdpp.model.names import UDP
from xdpp.reference.frames import decode

pytestmark = pytest.mark.kernel


def compare(seed, variant, *, is_exact, change=lambda text: text, kind=Writer):
    random = Random(seed)
    chain = random.choice(["INPUT", "INPUT", "FORWARD"])
    family = random.choice([4, 4, 6])
    # iptables-nft takes the data of a later fragment for ports and flags.
    writer = kind(random, family, chain, is_exact, has_fragments=variant == "legacy")
    with Netfilter(variant) as netfilter:
        rules, ipsets = netfilter.load(writer.ruleset(), writer.family, writer.ipsets())
        imported = Import(change(rules), ipsets, chain)
        shown = f"seed {seed}\n{rules}\n{ipsets}\n{imported.text}"
        assert imported.is_exact or not is_exact, shown
        has_notes = any(each.span.line for each in imported.diagnostics)
        flows = []
        for _ in range(150):
            frames = writer.packet(
                random.choice(flows) if flows and random.random() < 0.3 else None
            )
            arrived, sent = netfilter.arrivals(frames), decode(frames[0])
            theirs = len(arrived) == len(frames) or any(not each.fragment for each in arrived)
            if theirs and sent.proto == UDP and not is_exact:
                netfilter.answer(arrived[0])
                flows.append(sent)
            ours = imported.passes_frames(frames)
            is_promised = imported.is_exact and not (has_notes and len(frames) > 1)
            assert ours == theirs or (ours and not is_promised), (
                f"the verdicts differ: {ours} for {[decode(e) for e in frames]}\n{shown}"
            )


def check(variant, is_exact, examples, kind=Writer):
    @settings(max_examples=examples)
    @given(st.integers(0, 2**32))
    def run(seed):
        compare(seed, variant, is_exact=is_exact, kind=kind)

    run()


@pytest.mark.parametrize(("variant", "is_exact"), [("nft", True), ("legacy", False)])
def test_an_exact_import_agrees_and_no_other_drops_more(variant, is_exact):
    check(variant, is_exact, examples=6)


@pytest.mark.slow
@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_on_many_rulesets(variant, is_exact):
    check(variant, is_exact, examples=100)


@pytest.mark.parametrize("examples", [5, pytest.param(300, marks=pytest.mark.slow)])
def test_the_same_where_rules_fill_and_test_the_same_sets(examples):
    check("nft", is_exact=False, examples=examples, kind=StatefulWriter)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong"), [(" -g ", " -j "), ("-j RETURN", "-j ACCEPT"), ("! --dport", "--dport")]
)
def test_a_rule_that_is_misread_is_noticed(right, wrong):
    def compare_many():
        for seed in range(200):
            compare(seed, "nft", is_exact=True, change=lambda text: text.replace(right, wrong))

    with pytest.raises(AssertionError, match="verdicts differ"):
        compare_many()
