"""Connection state, as far as XDP can tell it without conntrack."""

from xdpp.common.diagnostics import Span
from xdpp.compiler.importer import nat
from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.headers import Context, all_set
from xdpp.compiler.importer.terms import (
    Difference,
    Named,
    Unseen,
    both,
    either,
    hidden_field,
    negated,
    unseen,
)
from xdpp.model import conditions as c, fields, names
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition
from xdpp.model.names import ACK, FIN, RST, SYN
from xdpp.model.ranges import Ranges
from xdpp.rulesets.saved import Ruleset
from xdpp.rulesets.words import Option

_STATES = ("NEW", "ESTABLISHED", "RELATED", "INVALID", "UNTRACKED")
_STATE = hidden_field("state", len(_STATES))
_DIRECTION, _DNAT = hidden_field("direction"), hidden_field("dnat")
_SET_BY_TABLE = {"UNTRACKED": "raw", "DNAT": "nat"}
_EXPECTED = "XDP cannot tell which connections a conntrack helper expects"
_ALL_TABLES = "give what `iptables-save` prints, with every table"
_NEW, _ESTABLISHED, _RELATED, _INVALID, _UNTRACKED = range(len(_STATES))

_WITH_FLAGS = both(WORDS["tcp"], negated(WORDS["fragment later"]))
_USUAL_PROTOCOLS = Ranges.of(names.ICMP, names.TCP, names.UDP, names.ICMP6)
UNFOLLOWED = c.In(fields.PROTO, fields.PROTO.domain - _USUAL_PROTOCOLS)  # by `reply`
_TRACKED = Named(
    either(WORDS["reply"], WORDS["established"], UNFOLLOWED),
    name="tracked",
    comment="May be ESTABLISHED. XDP cannot follow ESP, GRE and the like: take them out if unused.",
)
ICMP_ERROR = Named(
    either(
        c.In(fields.ICMP_TYPE, Ranges.of(*names.ICMP_ERRORS, 4, 5)),
        c.In(fields.ICMP6_TYPE, Ranges.of(*names.ICMP6_ERRORS)),
    ),
    name="icmp-error",
    comment="May be RELATED.",
)
_OPENING = Named(
    either(
        WORDS["syn"],
        WORDS["udp"],
        c.In(fields.ICMP_TYPE, Ranges.of(8)),
        c.In(fields.ICMP6_TYPE, Ranges.of(128)),
    ),
    name="opening",
    comment="Can start a flow, and so is not INVALID.",
)
_BAD_FLAGS = Named(
    either(
        *(all_set(pair) for pair in (SYN | FIN, SYN | RST, FIN | RST)),
        both(_WITH_FLAGS, *(negated(all_set(flag)) for flag in (SYN, ACK, RST))),
    ),
    name="bad-flags",
    comment="Always INVALID.",
)
_QUERIES = (
    c.In(fields.ICMP_TYPE, Ranges.of(8, 13, 15, 17)),
    c.In(fields.ICMP6_TYPE, Ranges.of(128, 139)),
)
_NEVER_TRACKED = c.In(fields.ICMP6_TYPE, Ranges.span(130, 136) | Ranges.of(143))


class States:
    def __init__(self, ruleset: Ruleset, notes: list[Difference]) -> None:
        self._ruleset, self._notes = ruleset, notes
        rules = ruleset.rules()
        self.has_helpers = any(e.target.find("--helper") or e.find("--helper") for e in rules)
        self._has_dnat = any(each.target.name in nat.TARGETS for each in ruleset.rules())
        self._exempted: Condition = FALSE
        self._kept: Condition = FALSE

    def exempt(self, condition: Condition) -> None:
        self._exempted = either(self._exempted, both(condition, negated(self._kept)))

    def keep_tracking(self, condition: Condition) -> None:
        """The first `CT` or `NOTRACK` that a packet meets is the one that counts."""
        self._kept = either(self._kept, condition)

    @property
    def _untracked(self) -> Condition:
        return either(self._exempted, _NEVER_TRACKED)

    @property
    def facts(self) -> Condition:
        """What holds for every packet."""
        state = Unseen(_STATE, Ranges.of(_UNTRACKED), why=Difference(Span(""), ""))
        return either(both(state, self._untracked), negated(either(state, self._untracked)))

    def began_outside(self, span: Span) -> Condition:
        """What the rules of nat's PREROUTING apply to."""
        why = Difference(
            span, "NAT skips replies and invalid packets, which XDP cannot always tell"
        )
        surely = both(_OPENING, negated(WORDS["reply"]))
        tracked = Unseen(_DIRECTION, Ranges.of(1), why=why, surely=surely)
        return both(tracked, negated(self._exempted))

    def test(self, option: Option, context: Context, translated: Condition) -> Condition:
        written, span = set(option.value.upper().split(",")), context.span
        if written == {"RELATED"} and context.protocol in (names.TCP, names.UDP):
            # It can only be meant for a helper, which nftables may assign.
            return negated(unseen(Difference(span, _EXPECTED)), option.is_negated)
        if not written <= {*_STATES, "DNAT", "SNAT"}:
            raise ValueError(f"the states are {', '.join(_STATES)}, DNAT and SNAT")
        states = {number for number, name in enumerate(_STATES) if name in written}
        why = Difference(span, self._cause(states))
        tests = [self._by_missing_table(e, span) for e in _SET_BY_TABLE if e in written]
        tests += [unseen(why)] * ("SNAT" in written)
        if "DNAT" in written and self._has_dnat:
            tests.append(self._dnat(translated, span))
        if states:
            surely = negated(self._maybe(set(range(len(_STATES))) - states))
            if _INVALID in states and surely == FALSE:
                surely = both(_BAD_FLAGS, negated(self._untracked))
            values, maybe = Ranges.of(*states), self._maybe(states)
            tests.append(Unseen(_STATE, values, why=why, surely=surely, maybe=maybe))
        return negated(either(*tests), option.is_negated)

    def _dnat(self, translated: Condition, span: Span) -> Condition:
        """It holds for a flow's replies and errors too, and not if NAT changed nothing."""
        why = Difference(span, "XDP comes before NAT, and cannot tell which flows it translates")
        maybe = either(Bounds().maybe(translated), self._maybe({_ESTABLISHED, _RELATED}))
        return Unseen(_DNAT, Ranges.of(1), why=why, maybe=maybe)

    def _by_missing_table(self, state: str, span: Span) -> Condition:
        """The packets that a table gives this state, if the file lacks that table."""
        if (table := _SET_BY_TABLE[state]) in self._ruleset.tables:
            return FALSE
        if self._ruleset.is_listing:
            cause = f"`iptables -S` does not show the {table} table, which makes packets {state}"
            return unseen(Difference(span, cause, _ALL_TABLES))
        cause = f"the file has no {table} table, so no rule is taken to make packets {state}"
        self._notes.append(Difference(span, cause, _ALL_TABLES))
        return FALSE

    def _maybe(self, states: set[int]) -> Condition:
        if _NEW in states or (_RELATED in states and self.has_helpers):
            return TRUE
        signs = {
            _ESTABLISHED: _TRACKED,
            _RELATED: ICMP_ERROR,
            _INVALID: negated(_OPENING),
            _UNTRACKED: self._untracked,
        }
        return either(*(sign for state, sign in signs.items() if state in states))

    def _cause(self, states: set[int]) -> str:
        if self.has_helpers and _RELATED in states:
            return _EXPECTED
        if _NEW in states or _INVALID in states:
            return "XDP cannot tell a new packet from an invalid one"
        return "XDP has no conntrack, and knows only sockets, replies and ICMP errors"


def answered(has_no_socket: Condition) -> Condition:
    """The packets that may be ESTABLISHED in a flow that began outside, unknown to XDP."""
    later_tcp = both(has_no_socket, WORDS["tcp"], negated(WORDS["syn"]))
    comment = "May belong to a flow from outside that has been answered, which XDP cannot tell."
    return Named(either(WORDS["udp"], *_QUERIES, later_tcp), name="answered", comment=comment)


def tells_new_from_established(condition: Condition) -> bool:
    states = (e.values for e in c.walk(condition) if isinstance(e, Unseen) and e.field is _STATE)
    return any((_NEW in each) != (_ESTABLISHED in each) for each in states)
