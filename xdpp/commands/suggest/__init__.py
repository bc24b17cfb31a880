"""`xdpp suggest`: rules against the floods in a capture, or on an interface. It applies nothing."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from xdpp.captures.frame import CapturedFrame, CaptureError
from xdpp.captures.reader import read_capture
from xdpp.commands import sample
from xdpp.commands.explain import live_state
from xdpp.commands.interpreting import Sets
from xdpp.commands.replay import assumptions
from xdpp.commands.suggest.direction import received
from xdpp.commands.suggest.placing import doubts, judged, place, top
from xdpp.commands.suggest.report import Report, Suggestion
from xdpp.commands.suggest.sampling import Seen, Traffic, draw
from xdpp.commands.suggest.signs import FEWEST
from xdpp.commands.suggest.study import REST, Measured, study
from xdpp.common.errors import XdppError
from xdpp.common.wording import plural
from xdpp.model.conditions import Contains, Reply, walk
from xdpp.model.packet import USUAL_REACH
from xdpp.model.policy import DEFAULT, Policy, Rule, SynCookie, SynProxy, Verdict
from xdpp.model.prefix import AddressRange
from xdpp.model.printer import format_rule

_ENOUGH_TRIED = 600  # packets; none hit among these means under 0.5%, 19 times in 20


class Suggester:
    """Give it the attack, by `read` or `watch`, and perhaps a baseline; then ask for `report`."""

    def __init__(self, policy: Policy | None, to: Sequence[AddressRange] = ()) -> None:
        self._policy, self._to = policy, to
        self._sets: Sets = {}
        self._traffic = Traffic([])
        self._baseline: Traffic | None = None
        self._is_live = False  # the policy is the one on the interface
        self._dropped = 0.0
        self._thinnable: list[str] = []  # the inputs whose true rate is unknown
        self._warnings: list[str] = []

    def read(self, stream: BinaryIO) -> None:
        self._take(self._read(stream, "capture"))

    def read_baseline(self, stream: BinaryIO) -> None:
        baseline = self._passed(self._read(stream, "baseline"))
        if len(baseline.arrivals) < FEWEST:
            size = plural(len(baseline.arrivals), "packet")
            hint = "give a longer capture of calm traffic, or leave `--baseline` out"
            raise XdppError(f"the baseline has only {size} that the host lets in", hint)
        self._baseline = baseline

    def watch(self, name: str, duration: int) -> None:
        self._is_live = self._policy is None
        self._policy, self._sets = live_state(name, self._policy)
        dropped = 0.0

        def seen() -> Iterator[Seen]:
            nonlocal dropped
            for each in sample.collect([name], duration):
                if self._is_live and each.verdict == Verdict.DROP:
                    dropped += each.weight
                else:
                    frame = CapturedFrame(each.time, each.frame, each.frame_length)
                    yield Seen(frame, each.weight, each.rule)

        traffic = draw(seen(), self._reach())
        traffic = received(traffic, self._to) if self._to else traffic
        if self._is_live:  # its own verdicts, with the meters and sockets that a replay lacks
            self._traffic = traffic
            self._dropped = dropped / (dropped + len(traffic.arrivals) * traffic.stride or 1)
        else:
            self._take(traffic)

    def report(self) -> Report:
        found, size = study(self._traffic, self._baseline), len(self._traffic.arrivals)
        rules = [each for each in map(self._suggestion, found.rules) if each]
        warnings = self._warnings
        if size < FEWEST and not self._dropped:
            warnings.append(f"{plural(size, 'incoming packet')} cannot show a flood; take more")
        if rules and self._is_live:
            warnings.append("a live policy keeps no assertions; to check them, give `--policy`")
        if rules and found.ordinary == REST:
            warnings.append(
                "with no baseline, ordinary traffic is taken to be what the floods leave of the "
                "capture; `--baseline` gives surer figures"
            )
        if rules and found.ordinary_tried < _ENOUGH_TRIED:
            tried = plural(found.ordinary_tried, "ordinary packet")
            warnings.append(f"the rules were tried on only {tried}, so they may hit real users")
        return Report(
            tuple(rules),
            self._traffic.frames,
            size,
            self._dropped,
            found.attack_share,
            found.stopped,
            found.hit,
            found.ordinary,
            found.ordinary_tried,
            tuple(dict.fromkeys(warnings)),
        )

    def _read(self, stream: BinaryIO, label: str) -> Traffic:
        def warn(text: str) -> None:
            self._warnings.append(text.replace("the capture", f"the {label}"))

        try:
            traffic = draw(map(Seen, read_capture(stream, warn)), self._reach())
        except CaptureError as failure:
            raise XdppError(f"cannot read the {label}: {failure.args[0]}", failure.hint) from None
        if traffic.truncated:
            cut = plural(round(traffic.truncated * traffic.stride), "frame")
            warn(f"the capture has {cut} truncated inside the headers; capture with `-s 0`")
        self._thinnable.append(label)
        return received(traffic, self._to)

    def _take(self, traffic: Traffic) -> None:
        self._traffic = self._passed(traffic)
        if traffic.arrivals:
            self._dropped = 1 - len(self._traffic.arrivals) / len(traffic.arrivals)

    def _passed(self, traffic: Traffic) -> Traffic:
        if self._policy is None:
            return traffic
        self._warnings += assumptions(self._policy)
        return judged(self._policy, traffic, self._sets)

    def _reach(self) -> int:
        tests = (test for rule in self._rules() for test in walk(rule.condition))
        return max([USUAL_REACH, *(each.within for each in tests if isinstance(each, Contains))])

    def _rules(self) -> tuple[Rule, ...]:
        return self._policy.rules if self._policy else ()

    def _suggestion(self, measured: Measured) -> Suggestion | None:
        rule = self._named(measured.remedy.rule)
        cautions = [*filter(None, [measured.remedy.caution]), *self._cautions(rule)]
        before, breaks = None, []
        if policy := self._policy:
            index = place(policy, measured.deciders)
            shadow = policy.rules[index]
            if rule.action.verdict is Verdict.PASS:
                if isinstance(shadow.action, SynCookie | SynProxy):
                    self._warnings.append(
                        f"a SYN flood meets the cookies of `{shadow.name}` already"
                    )
                    return None
                if any(each.action.verdict is Verdict.DROP for each in policy.rules[index:]):
                    cautions.append("`syncookie` passes packets, so later rules will not see them")
            before = None if shadow.name == DEFAULT else shadow.name
            known, there = doubts(policy), doubts(policy, [rule], index)
            breaks = [text for text, is_false in there.items() if is_false and text not in known]
            unsure = (text for text in there if text not in (*known, *breaks))
            cautions += [f'it leaves the assertion "{text}" unproved' for text in unsure]
            higher = (e for e in doubts(policy, [rule], top(policy)) if e not in (*known, *there))
            cautions += [f'at the top of the policy, it would break "{text}"' for text in higher]
        return Suggestion(
            rule.name,
            format_rule(rule, limit=None),
            measured.remedy.reason,
            measured.attack,
            measured.ordinary,
            before,
            tuple(breaks),
            tuple(cautions),
        )

    def _cautions(self, rule: Rule) -> Iterator[str]:
        if rule.meter and (inputs := " and the ".join(self._thinnable)):
            yield (
                f"the limit is right only if the {inputs} missed no packets. "
                "`xdpp sample --pcap` keeps only some, and then the limit must be higher"
            )
        if Reply() in walk(rule.condition):
            yield "`not reply` spares answers to the host's own requests, and needs XDP"

    def _named(self, rule: Rule) -> Rule:
        """With a digest, so that the name is free even in a policy that was not given."""
        taken, digest = {each.name for each in self._rules()}, format_rule(rule, limit=None)
        while True:
            digest = hashlib.sha256(digest.encode()).hexdigest()
            if (name := f"{rule.name}-{digest[:4]}") not in taken:
                return replace(rule, name=name)
