"""What to write in place of the syntax of word processors, C, tcpdump, iptables and nftables."""

import re

from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.thousands import separator_hint
from xdpp.model.fields import ADDRESS_FIELDS, NUMBER_FIELDS

_QUOTES = 'write straight double quotes: "text"'
_RULE = "write a rule, such as `rule ssh: drop if src in 192.0.2.0/24 and tcp and dport == 22`"
_RATE = "write a rate, such as `over 100/s burst 200 per src`"
_FIELDS = {*ADDRESS_FIELDS, *NUMBER_FIELDS, "tcp.flags"}

# Each pattern is tried on the word before the fault, a `@`, the word at fault and the next one.
_PATTERNS = [
    (r".*@[“”„‘’«»'`].*", _QUOTES),  # noqa: RUF001
    (r".*@[–—−].*", "write a plain hyphen: `-`"),  # noqa: RUF001
    (r".*@&&? .*", "write `and`"),
    (r".*@\|\| .*", "write `or`"),
    (r".*@! .*", "write `not`"),
    (r".*@<> .*", "write `!=`"),
    (r"==@= .*", "write `==`"),
    (r".*@(//|/\*) .*", "a comment starts with `#`"),
    (r".*@; .*", "remove it: statements need no `;`, and a comment starts with `#`"),
    (r".*@[$@] ([a-z].*)", "write the bare name: `{1}`"),
    (r".*@_.*", "a name starts with a letter"),
    (r".*@[^\x00-\x7f].*", "outside comments and strings, write plain ASCII"),
    (r".*@([0-9]+)pps .*", "write `{1}/s`"),
    (r"(over|under)@[0-9]*\.[0-9]+ /", "a rate is a whole number; for 0.5/s, write `30/m`"),
    (
        r"/@[0-9]+[a-z]* .*",
        "a period is `/s`, `/m`, `/h` or `/d`; for 100/10s, write `10/s burst 100`",
    ),
    (r"(over|under)@- .*", _RATE),
    (r"([0-9]+)pps@.*|([0-9]+)@pps .*", "write `{1}/s`"),
    (r"([0-9]+)([kmg])(?:bps|bit)@.*", "write `{1}{2}bit/s`"),
    (r"(ip6?tables.*|nft|table|chain|add|-|\*)?@(ip6?tables.*|nft|table|chain|add|-|\*) .*", _RULE),
    (r"@(pass|drop|accept|allow|deny|block|tcp|udp|ip6?|meta|ct|iif.*) .*", _RULE),
    (r"@(define|var|const) .*", "write `set NAME = {{ ... }}` or `let NAME = CONDITION`"),
    (r".*@(accept|allow|permit|return) .*", "write `pass`"),
    (r".*@(deny|block|discard) .*", "write `drop`"),
    (r".*@reject .*", "write `drop`; answering with a reject is the host firewall's job"),
    (r":@log .*", "`log` ends a rule; to log and go on, write `count if CONDITION log`"),
    (r".*@(limit|rate|ratelimit) .*|(limit|rate)@.*", _RATE),
    (r"(?:port|ports|dpt)@([0-9]+) .*", "write `dport == {1}` or `sport == {1}`"),
    (r"(tcp|udp)@([sd])?port ([0-9]+)", "write `{1} and {2}port == {3}`"),
    (r"(src|dst)@port .*", "write `sport == N` or `dport == N`"),
    (r".*@saddr .*|(saddr|source|from|host|net)@.*|.*@from .*", "write `src in PREFIX`"),
    (r".*@daddr .*|(daddr|destination|to)@.*", "write `dst in PREFIX`"),
    (r"(first|later)@fragments? .*|fragments@(first|later) .*", "write `fragment {1}`"),
    (r"ct@.*|state@.*", "write `reply`; or `established`, which asks for a local socket"),
    (r"(tcp|udp|icmp6?|ipv[46]|syn)@([sd]port|src|dst|tcp\.flags) .*", "write `{1} and {2} ...`"),
    (r".*@- [-a-z].*", _RULE),
]


def syntax_hint(words: list[Word], position: int) -> str | None:
    """A hint for a syntax error at `position`, if the words around it look familiar."""
    before, found, after = (
        words[index].keyword[:40] if 0 <= index < len(words) else ""
        for index in range(position - 1, position + 2)
    )
    if found == "=" and (before in _FIELDS or before.isdigit()):
        return "write `==` to compare"
    if position < len(words) and (advice := separator_hint(words[position])):
        return advice
    for pattern, hint in _PATTERNS:
        if match := re.fullmatch(pattern, f"{before}@{found} {after}", re.DOTALL):
            groups = [group for group in match.groups() if group]
            if "port ==" in hint and len(groups) == 2:
                groups.insert(1, "d")
            return hint.format(None, *groups)
    if before in _FIELDS and found:
        operator = "in" if before in ADDRESS_FIELDS or found == "{" else "=="
        return f"compare the field: `{before} {operator} ...`"
    if found in (",", ":") and before[:1].isdigit() and after.isdigit():
        return (
            f"write `in {{ {before}, {after} }}`" if found == "," else f"write `{before}-{after}`"
        )
    return None
