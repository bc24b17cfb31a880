"""What BPF's arithmetic and its comparisons mean, after RFC 9669."""

from xdpp.compiler.prover import pointers, terms as t
from xdpp.compiler.prover.object_file import Instruction
from xdpp.compiler.prover.pointers import as_number, is_pointer
from xdpp.compiler.prover.terms import Term
from xdpp.compiler.prover.undecided import Undecided

LOAD_WIDE, LOAD, STORE, STORE_REGISTER, MATH_32, JUMP, JUMP_32, MATH = range(8)
USES_REGISTER = 8
MOVE, SWAP, NEGATE = 11, 13, 8

_OPERATIONS = {0: "add", 1: "sub", 2: "mul", 3: "div", 4: "or", 5: "and", 9: "rem", 10: "xor"}
_SHIFTS = {6: "shl", 7: "shr", 12: "sar"}
_EQUAL, _ANY_BIT, _UNEQUAL = 1, 4, 5
# Whether it is signed, has its sides swapped, and is negated.
_ORDERS = {
    2: (False, True, False),
    3: (False, False, True),
    10: (False, False, False),
    11: (False, True, True),
    6: (True, True, False),
    7: (True, False, True),
    12: (True, False, False),
    13: (True, True, True),
}


def unknown(instruction: Instruction) -> Undecided:
    return Undecided(f"the instruction {instruction.code:#04x} is not modelled")


def computed(instruction: Instruction, a: Term, b: Term) -> Term:
    operation, width = instruction.code >> 4, 64 if instruction.code & 7 == MATH else 32
    if instruction.offset:  # it is signed, and needs a later kernel than xdpp does
        raise unknown(instruction)
    name = _OPERATIONS.get(operation)
    if width == 64 and operation == MOVE:
        return b
    if name == "sub" and is_pointer(b):
        return t.widened(t.bits(pointers.related(a, b, _difference), 0, width), 64)
    if width == 64 and name in ("add", "sub") and is_pointer(a):
        distance = as_number(b)
        return pointers.moved(
            a, distance if name == "add" else _difference(t.constant(0), distance)
        )
    if width == 64 and name == "add" and is_pointer(b):
        return pointers.moved(b, a)
    a, b = as_number(a), as_number(b)
    if operation == SWAP and width == 32 and instruction.value in (16, 32, 64):
        low = t.bits(a, 0, instruction.value)
        return t.widened(t.swapped(low) if instruction.code & USES_REGISTER else low, 64)
    a, b = t.bits(a, 0, width), t.bits(b, 0, width)
    zero = t.constant(0, width)
    if operation == MOVE:
        result = b
    elif operation == NEGATE:
        result = _difference(zero, a)
    elif operation in _SHIFTS:
        result = t.binary(_SHIFTS[operation], a, t.binary("and", b, width - 1))
    elif name == "div":
        result = t.choice(t.equal(b, 0), zero, t.binary(name, a, b))
    elif name:
        result = t.binary(name, a, b)
    else:
        raise unknown(instruction)
    return t.widened(result, 64)


def is_taken(instruction: Instruction, a: Term, b: Term) -> Term:
    operation, width = instruction.code >> 4, 64 if instruction.code & 7 == JUMP else 32
    is_signed, is_swapped, is_negated = _ORDERS.get(operation, (False, False, operation != _EQUAL))
    if width == 32 or is_signed or operation == _ANY_BIT:
        a, b = (t.bits(as_number(each), 0, width) for each in (a, b))
    if operation == _ANY_BIT:
        a, b = t.binary("and", a, b), t.constant(0, width)
    elif operation not in (_EQUAL, _UNEQUAL, *_ORDERS):
        raise unknown(instruction)
    if is_signed and max(a.most, b.most) >> width - 1:
        a, b = (t.binary("xor", each, 1 << width - 1) for each in (a, b))
    relation = t.below if operation in _ORDERS else t.equal
    truth = pointers.related(b, a, relation) if is_swapped else pointers.related(a, b, relation)
    return t.negation(truth) if is_negated else truth


def _difference(a: Term, b: Term) -> Term:
    return t.binary("sub", a, b)
