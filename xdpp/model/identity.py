"""Names for rules that hold from one build to the next."""

import hashlib

from xdpp.model.policy import Rule
from xdpp.model.printer import format_rule


def rule_id(name: str) -> int:
    """What an event calls its rule."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])


def fingerprint(rule: Rule) -> str:
    """The same while the rule is unchanged. A named set may change under it, as a feed does."""
    return hashlib.sha256(format_rule(rule, limit=None).encode()).hexdigest()[:16]
