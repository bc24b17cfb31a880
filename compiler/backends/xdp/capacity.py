"""Refuses a program that the kernel could not load, or that clang would get wrong."""

from collections.abc import Iterable

from xdpp.common.diagnostics import Code, Label, PolicyError, Span, error
from xdpp.compiler.backends.xdp.emit import XdpSource
from xdpp.compiler.backends.xdp.functions import Function, deepest_calls, deepest_stack
from xdpp.compiler.backends.xdp.rules import RuleCode
from xdpp.model.policy import BUILT_IN, Rule
from xdpp.model.units import format_bytes

LONGEST_FUNCTION = 32_767  # clang 14 silently truncates a longer jump, and the result can load
_MOST_STACK, _MOST_FRAMES = 512, 8
_MOST_FUNCTIONS = 256
_MOST_INSTRUCTIONS = 440_000  # 6.1 verifies each a little over twice, and a million in all
_MOST_WEIGHT = 150_000  # so far past that limit that clang need not be kept waiting
_MOST_NESTED_CALLS = 3  # of the kernel's 8 frames and 512 bytes of stack
_MOST_DYNAMIC_SETS = 128
_MOST_STEPS = 2**23  # of a bpf_loop
_LARGEST_MAP = 2**29 - 2**12  # the verifier's limit on an offset

_SIMPLIFY = "rules that differ only in an address or a port cost far less as one rule with a set"


def check_source(source: XdpSource) -> None:
    policy, unit = source.program.policy, source.unit
    codes = _codes(source)
    if len(source.sets.all) > _MOST_DYNAMIC_SETS:
        place = source.sets.all[_MOST_DYNAMIC_SETS].declared.span
        message = f"a policy can have at most {_MOST_DYNAMIC_SETS} dynamic sets"
        raise error(Code.TOO_LARGE_TO_LOAD, message, place, "let several rules fill one set")
    if unit.region_words * 8 > _LARGEST_MAP:
        rules = {rule.name: rule for rule in policy.rules}
        largest = sorted(unit.regions.values(), key=lambda region: -region.words)
        size = format_bytes(unit.region_words * 8)
        blamed = (rules[region.rule] for region in largest)
        raise _refusal(f"its meters take {size}", blamed, "give them a smaller `track`")
    if unit.table_bytes > _LARGEST_MAP:
        reason = f"its tables take {format_bytes(unit.table_bytes)}"
        raise _refusal(reason, _heaviest(codes), "use fewer or shorter lists")
    if any(each.most_steps > _MOST_STEPS for each in source.searchers):
        reason = "too many of its `payload contains` texts are nearly alike"
        raise _refusal(
            reason, _heaviest(codes), "look for the part that they share, or that differs"
        )
    if deep := [code for code in codes if code.test and code.test.calls > _MOST_NESTED_CALLS]:
        raise _refusal("a very large condition nests too deeply", _heaviest(deep), _SIMPLIFY)
    outlined = sum(each.body.weight for each in unit.predicates if not each.is_shared)
    if outlined + sum(code.weight for code in codes) > _MOST_WEIGHT:
        raise _refusal("it has too many tests", _heaviest(codes), _SIMPLIFY)


def lacks_stack(functions: dict[str, Function]) -> bool:
    is_deep = deepest_calls(functions, "xdpp") > _MOST_FRAMES
    return is_deep or deepest_stack(functions, "xdpp") > _MOST_STACK


def check_object(source: XdpSource, functions: dict[str, Function]) -> None:
    codes, lengths = _codes(source), {name: each.length for name, each in functions.items()}
    if lacks_stack(functions):
        size, depth = deepest_stack(functions, "xdpp"), deepest_calls(functions, "xdpp")
        raise _refusal(
            f"it needs {size} bytes of stack, in {depth} calls", _heaviest(codes), _SIMPLIFY
        )
    chunks = {chunk.name: chunk.rules for each in source.filters for chunk in each.chunks}
    for name, length in lengths.items():
        if length > LONGEST_FUNCTION:
            reason = f"one function has {length:,} instructions, and clang can miscompile that"
            raise _refusal(reason, _heaviest(chunks.get(name, codes)), _SIMPLIFY)
    if len(lengths) > _MOST_FUNCTIONS:
        raise _refusal(f"it needs {len(lengths)} functions", _heaviest(codes), _SIMPLIFY)
    if (total := sum(lengths.values())) > _MOST_INSTRUCTIONS:
        raise _refusal(f"it has {total:,} instructions", _heaviest(codes), _SIMPLIFY)


def _codes(source: XdpSource) -> list[RuleCode]:
    return [code for each in source.filters for code in each.all_rules]


def _heaviest(codes: list[RuleCode]) -> Iterable[Rule]:
    def size(code: RuleCode) -> tuple[int, int]:
        return (code.test.calls if code.test else 0), code.weight

    return (code.rule for code in sorted(codes, key=size, reverse=True))


def _refusal(reason: str, blamed: Iterable[Rule], hint: str) -> PolicyError:
    places: list[Span] = list(dict.fromkeys(rule.span for rule in blamed if rule.span != BUILT_IN))
    first, *others = places[:3] or [BUILT_IN]
    labels = (Label(place, "this rule is among the largest too") for place in others)
    message = f"the kernel cannot load this policy: {reason}; this rule takes the most"
    return error(Code.TOO_LARGE_TO_LOAD, message, first, hint, *labels)
