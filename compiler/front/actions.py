"""Checks actions."""

from xdpp.common.diagnostics import Code, error
from xdpp.compiler.front import syntax
from xdpp.compiler.front.forwarding import check_balance, check_redirect, check_steer
from xdpp.compiler.front.scope import Scope
from xdpp.compiler.front.sets import Sets
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.values import duration_of, number_of
from xdpp.model.policy import (
    Action,
    Count,
    Decide,
    Key,
    Meter,
    Remember,
    SynCookie,
    SynProxy,
    Verdict,
)
from xdpp.model.units import SECOND

_DEFAULT_SAMPLE, _DEFAULT_HOLD = SECOND // 100, SECOND
_LEAST_MSS, _MOST_MSS, _LARGEST_SCALE = 88, 65495, 14  # as Linux has them


def check_action(rule: syntax.Rule, meter: Meter | None, scope: Scope, sets: Sets) -> Action:
    written = rule.action
    match written.word.keyword:
        case "pass" | "drop":
            return Decide(Verdict(written.word.keyword))
        case "count":
            return Count()
        case "ban" | "admit":
            assert isinstance(written.target, Word)
            assert written.duration is not None
            verdict = Verdict.DROP if written.word.keyword == "ban" else Verdict.PASS
            name = scope.dynamic_set(written.target).name.text
            return Remember(verdict, name, duration_of(written.duration), _source_key(rule, meter))
        case "syncookie" if written.always:
            return SynCookie(0, _DEFAULT_HOLD)
        case "syncookie":
            sample = duration_of(written.sample) if written.sample else _DEFAULT_SAMPLE
            return SynCookie(sample, duration_of(written.hold) if written.hold else _DEFAULT_HOLD)
        case "synproxy":
            return _synproxy(written)
        case "steer":
            return check_steer(written)
        case "redirect" if isinstance(written.target, Word):
            return check_redirect(written.target)
        case "balance" if isinstance(written.target, Word):
            return check_balance(written.target, written.tunnel, scope, sets)
    raise AssertionError(f"the grammar has an action, `{written.word.text}`, that is not checked")


def _synproxy(written: syntax.Action) -> SynProxy:
    mss, scale, usual = written.mss, written.wscale, SynProxy()
    return SynProxy(
        number_of(mss, "`mss`", _LEAST_MSS, _MOST_MSS) if mss else usual.mss,
        number_of(scale, "`wscale`", 0, _LARGEST_SCALE) if scale else usual.wscale,
    )


def _source_key(rule: syntax.Rule, meter: Meter | None) -> Key:
    if meter is None or rule.meter is None:
        return Key("src")
    for key in meter.keys:
        if key.field == "src":
            return key
    raise error(
        Code.BAD_ACTION,
        f"the meter of `{rule.action.word.keyword}` must have a `src` key",
        rule.meter.span,
        "add `per src`, so that no source answers for the packets of others",
    )
