"""What the loader, libbpf, a helper or a loop's step may do out of the prover's sight."""

from types import SimpleNamespace

import pytest

from tests.compiler.prover.support import build_of
from xdpp.compiler.prover import haystack, pointers, terms as t
from xdpp.compiler.prover.arrivals import AnyFrame
from xdpp.compiler.prover.executor import Executor
from xdpp.compiler.prover.frames import Header, Link, some_bytes
from xdpp.compiler.prover.helpers import REPLACED, Helpers
from xdpp.compiler.prover.memory import Memory
from xdpp.compiler.prover.object_file import Function, Instruction, MapShape, ObjectFile
from xdpp.compiler.prover.pointers import Kind, Region, pointer
from xdpp.compiler.prover.search_tables import Candidate, Pass
from xdpp.compiler.prover.searches import _Steps
from xdpp.compiler.prover.solver import Solver
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.undecided import Undecided
from xdpp.model.conditions import Contains
from xdpp.runtime.datapaths.xdp.forwarding.loader import Wiring

ARRAY, ARRAY_PER_CPU = MapShape(2, 1), MapShape(6, 1)
KEY = pointer(Region(Kind.STACK, which=0), t.constant(-4))


def any_frame():
    return AnyFrame(Link(), None, t.TRUE)


def object_of(build):
    return ObjectFile(build.files[build.manifest.program.object])


def table(name):
    return pointer(Region(Kind.MAP, name))


def result_of(helper, *args, key=0, **maps):
    state = State((), [], {508: t.constant(key, 32)})
    return Helpers(Memory(any_frame(), is_new=False), maps).call(helper, state, list(args))


def may_be(term, value):
    return Solver().model(pointers.related(term, t.constant(value), t.equal)) is not None


def test_a_backend_may_lie_past_the_one_entry_that_the_object_declares():
    found = result_of("map_lookup_elem", table("backends"), KEY, key=5, backends=ARRAY)
    assert (pointers.is_pointer(found), may_be(found, 0)) == (True, True)


@pytest.mark.kernel
def test_it_knows_each_array_that_the_loader_makes():
    build = build_of("set web = { 192.0.2.1 }\nrule r: balance web if tcp")
    made = Wiring(build.manifest.program.forwarding, [], is_replay=True).maps
    arrays = {name for name, shape in object_of(build).maps.items() if shape.kind in (2, 6)}
    assert {"outside", *made} & arrays == set(REPLACED)


def test_it_finds_what_libbpf_patches():
    program = object_of(build_of("rule r: syncookie if syn and dport == 80"))
    patched = [
        e for f in program.functions.values() for n, e in enumerate(f.code) if n in f.patched
    ]
    assert any(each.code == 0xB7 and each.value == 1 for each in patched)  # that a field exists
    assert {each.code & 7 for each in patched} <= {1, 4, 7}


@pytest.mark.parametrize("patched", [set(), {0}])
def test_a_patched_number_may_be_any(patched):
    code = [Instruction(0xB7, 0, 0, 0, 1, None), Instruction(0x95, 0, 0, 0, 0, None)]
    program = SimpleNamespace(entry=Function("xdpp", code, patched), maps={})
    action = Executor(program, b"", any_frame(), object()).run().action
    assert may_be(t.widened(action, 64), 0) == bool(patched)


@pytest.mark.parametrize(("flags", "may_abort"), [(2, False), (6, True)])
def test_a_redirect_with_an_unknown_flag_may_abort(flags, may_abort):
    action = result_of("redirect_map", table("cpus"), t.constant(0), t.constant(flags))
    assert may_be(action, 0) == may_abort


@pytest.mark.parametrize("name", ["counters", "haystack"])
def test_no_write_to_a_map_that_is_followed_goes_unseen(name):
    either = t.choice(t.variable("a test", 1, t.STATE), table(name), table("other"))
    for helper, given, shape in (
        ("map_update_elem", table(name), ARRAY_PER_CPU),
        ("map_lookup_elem", either, ARRAY_PER_CPU),
        ("map_lookup_elem", table(name), ARRAY),  # which other CPUs write
    ):
        with pytest.raises(Undecided, match=name):
            result_of(helper, given, KEY, **{name: shape})


def steps_of(change, stride=1):
    def run(before):
        change(after := before.forked())
        return after, t.constant(1)

    candidates = {1 + back: Candidate(0, back, 0) for back in range(stride)}
    search = Pass([Contains(b"a" * 200, False, 1500)], candidates)
    return _Steps(any_frame(), search, range(haystack.FOUND, haystack.FOUND + 8, 8), 8, run)


def write_to_the_copy(state):
    members = {at: haystack.read(state, at) for at in range(haystack.SIZE, haystack.FOUND, 4)}
    members[haystack.FOUND] = haystack.read(state, haystack.FOUND, 8)
    Memory(any_frame(), is_new=False).store(state, pointer(haystack.REGION), t.constant(0, 8))
    for at, value in members.items():
        haystack.write(state, at, value)


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        (lambda _: None, True),
        (lambda state: setattr(state, "is_rewritten", True), False),
        (write_to_the_copy, False),
    ],
)
def test_a_step_of_a_search_may_change_neither_the_frame_nor_its_copy(change, holds):
    steps = steps_of(change)
    assert steps._holds(steps._step(0, t.constant(0), t.constant(0), 8), [], {}) == holds


def test_a_search_whose_blocks_go_past_what_the_induction_covers_is_not_tried():
    assert not steps_of(lambda _: pytest.fail("it ran a step"), stride=40).are_right()


def test_the_frame_is_not_taken_for_the_copy_of_its_payload():
    frame, window = any_frame(), Header(t.constant(100), some_bytes(1, t.STATE), t.TRUE)
    with frame.only_header(window, is_in_copy=True):
        assert frame.read_copy(window.offset, 1, ()) is window.data[0]
        assert frame.read(window.offset, 1, ()) is not window.data[0]
