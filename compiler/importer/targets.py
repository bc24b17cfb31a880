"""What the targets do that lead to no other chain."""

import difflib
from dataclasses import replace

from xdpp.common.wording import did_you_mean
from xdpp.compiler.importer.matches import Matches
from xdpp.compiler.importer.route import Stage
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.terms import Difference
from xdpp.model import fields
from xdpp.model.policy import Verdict
from xdpp.rulesets.saved import SavedRule, bad_ruleset

_ALTERING = {
    "TTL": fields.TTL, "HL": fields.TTL, "DSCP": fields.DSCP, "TOS": fields.DSCP,
    "TCPMSS": fields.TCP_MSS, "TCPOPTSTRIP": fields.TCP_MSS,
}  # fmt: skip
_BYSTANDERS = (
    *("AUDIT", "CHECKSUM", "CLASSIFY", "CONNMARK", "CONNSECMARK", "ECN", "HMARK"),
    *("IDLETIMER", "LED", "MARK", "RATEEST", "SECMARK", "SET", "TEE", "TRACE"),
)
_USUAL = ("ACCEPT", "DROP", "REJECT", "RETURN")


def act(step: Step, rule: SavedRule, stage: Stage, matches: Matches) -> Step | None:
    """None if the target neither decides nor logs. `matches` learns what it changes."""
    target = rule.target.name
    if target in ("ACCEPT", "DROP"):
        return replace(step, verdict=Verdict.PASS if target == "ACCEPT" else Verdict.DROP)
    if target == "REJECT":
        hint = "to keep the answer, write `pass` and leave the rule to the old firewall"
        cause = "`REJECT` answers the sender, and `drop` does not"
        why = Difference(rule.span, cause, hint, says_effect=True)
        return replace(step, verdict=Verdict.DROP, differences=(why,))
    if target in ("LOG", "NFLOG"):
        return replace(step, log=True)
    if target == "NOTRACK" or rule.target.find("--notrack"):
        matches.states.exempt(step.condition)
    elif target == "CT":
        matches.states.keep_tracking(step.condition)
    elif target in _ALTERING:
        matches.altered.add(_ALTERING[target])
    elif target and target not in _BYSTANDERS:
        if rule.is_goto or not _is_extension(target):
            known = [*stage.chains, *_USUAL]
            hint = did_you_mean(target, known, f"declare it: `:{target} - [0:0]`")
            raise bad_ruleset(rule.span, f"unknown chain `{target}`", hint)
        why = Difference(rule.span, f"`{target}` decides elsewhere what becomes of a packet")
        return replace(step, verdict=Verdict.PASS, differences=(why,))
    return None


def _is_extension(target: str) -> bool:
    """And not a slip of the keys, or a chain that the file lacks."""
    is_slip = difflib.get_close_matches(target, _USUAL, cutoff=0.8)
    return target.isupper() and target.isalpha() and not is_slip
