"""`xdpp prove`: its three answers, and what it proves."""

import json
import struct
from collections import Counter
from io import BytesIO
from itertools import count
from random import Random
from types import SimpleNamespace

import pytest
from elftools.elf.elffile import ELFFile

from tests.compiler.prover.support import (
    SEARCHES,
    SMALL,
    Kernel,
    build_of,
    edited,
    instructions,
    mutant,
    places_of,
    prover_of,
)
from tests.old_kernel.test_linux_6_1 import clangs
from tests.runtime.xdp import test_list_changes as lists
from tests.support import large
from tests.support.analysis import xdpp
from tests.support.files import EXAMPLES, policy_of
from xdpp.artifact.build import Build, seal
from xdpp.cli import prove as cli
from xdpp.commands import policy as policies
from xdpp.commands.prove import answer_for, prove
from xdpp.commands.verify.frames import random_frame
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program
from xdpp.compiler.prover.claim import ACTION_NAMES
from xdpp.model.units import SECOND
from xdpp.runtime.linux.bpf.objects import VerifierError
from xdpp.testing.policy_text import PolicyWriter

PORT = "rule r: drop if udp and dport == 4242"
STATEFUL = """
dynamic set bans size 9
rule banned: drop if src in bans and not established
rule flood:  ban bans for 1m if udp over 10/s per src log
"""


def capped(build, seconds=300):
    return prove(build, seconds * SECOND, 4 * 10**9, lambda _: None)


def with_instruction(build, value, *new):
    """In place of each that has this constant."""

    def change(data):
        for at, *fields in instructions(build):
            if fields[-1] in (value, int.from_bytes(value.to_bytes(2), "little")):
                struct.pack_into(
                    "<BBhi",
                    data,
                    at,
                    *(b if b is not None else a for a, b in zip(fields, new, strict=True)),
                )

    return edited(build, build.manifest.program.object, change)


def test_a_policy_is_proved_and_the_answer_says_what_is_assumed(tmp_path):
    (tmp_path / "p.xdpp").write_text(STATEFUL + SEARCHES)
    result = xdpp("prove", "p.xdpp", cwd=tmp_path)
    assert (result.returncode, result.stdout.split(":")[0]) == (0, "proved")
    assert "assumed: " in result.stdout


def test_a_build_whose_bytecode_is_wrong_gets_a_frame(tmp_path):
    wrong = with_instruction(build_of(PORT), 4242, None, None, None, 4243)
    sealed(wrong).write(tmp_path / "build")
    result = xdpp("prove", "build", "--format", "json", cwd=tmp_path)
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["proved"]) == (1, False)
    found = answer["counterexample"]
    assert found["packet"].startswith("udp ")
    assert {found["program"]["rule"], *(each["rule"] for each in found["reference"])} == {
        "r",
        "default",
    }


@pytest.mark.parametrize(
    ("instruction", "said"),
    [((0x85, 0, 0, 12), "the helper 12"), ((0x20, 0, 0, 0), "the instruction 0x20")],
)
def test_what_is_not_modelled_is_undecided(instruction, said):
    build = build_of(PORT)
    content = build.files[build.manifest.program.object]
    first = ELFFile(BytesIO(content)).get_section_by_name("xdp.frags")["sh_offset"]
    wrong = edited(
        build,
        build.manifest.program.object,
        lambda data: struct.pack_into("<BBhi", data, first, *instruction),
    )
    answer = answer_for(wrong)
    assert (answer.proved, said in answer.reason, "`xdpp`" in answer.reason) == (None, True, True)


@pytest.mark.parametrize(
    ("port", "status", "said"),
    [(4243, 1, "differs"), pytest.param(None, 2, "undecided", marks=pytest.mark.proof)],
)
def test_an_edited_object_is_examined_but_never_proved(tmp_path, port, status, said):
    build = with_instruction(build_of(PORT), 4242, None, None, None, port)
    edited(build, build.manifest.program.object, lambda data: data.append(0)).write(tmp_path / "b")
    result = xdpp("prove", "b", cwd=tmp_path)
    assert (result.returncode, result.stdout.split(":")[0]) == (status, said)
    assert "does not match the manifest" in result.stderr


@pytest.mark.parametrize("size", [0, 40, 5000, -100])
def test_a_truncated_object_is_undecided(size):
    build = build_of(PORT)
    name = build.manifest.program.object
    answer = answer_for(Build(build.files | {name: build.files[name][:size]}))
    assert (answer.proved, "is damaged" in answer.reason) == (None, True)


def test_a_failure_of_the_prover_is_not_put_down_to_memory(capfd):
    build = build_of(PORT)
    answer = capped(Build(build.files | {build.manifest.policy["rules"]: b"{}"}))
    assert (answer.proved, answer.reason.split(":")[0]) == (None, "the prover failed")
    assert not capfd.readouterr().err


def test_progress_tells_of_a_long_part_once_a_minute(monkeypatch):
    lines = []
    monkeypatch.setattr(cli, "time", SimpleNamespace(monotonic=count().__next__))
    monkeypatch.setattr(cli, "note", lines.append)
    show = cli._progress()
    for _ in range(70):
        show("the tables of `src`")
    assert [line.split()[0] for line in lines] == ["6", "67"]


def test_time_is_capped(tmp_path):
    (tmp_path / "p.xdpp").write_text(PORT)
    result = xdpp("prove", "p.xdpp", "--timeout", "100ms", cwd=tmp_path)
    assert (result.returncode, result.stdout.split(" in ")[0]) == (2, "undecided: 100ms ran out")


def test_memory_is_capped():
    answer = prove(build_of(PORT), 100 * SECOND, 10**6, lambda _: None)
    assert (answer.proved, "limit of 1" in answer.reason) == (None, True)


def sealed(build):
    """As if the compiler had made it so. One that does not match its manifest is never proved."""
    return seal(build.manifest, {name: build.files[name] for name in build.manifest.files})


def try_mutants(build, mutants):
    """No mutant that changes a verdict is proved, and the kernel confirms each counterexample."""
    counts, allowed = Counter(), prover_of(build).allowed
    frames = [random_frame(build.policy, Random(seed))[:3000] for seed in range(1500)]
    expected = {frame: allowed(frame) for frame in frames if len(frame) >= 14}
    for changed in map(sealed, mutants):
        try:
            kernel = Kernel(changed)
        except VerifierError:
            counts["refused by the verifier"] += 1
            continue
        answer = capped(changed, 120)
        if found := answer.counterexample:
            frame = bytes.fromhex(found.frame)
            if len(frame) >= 14:  # the kernel runs no shorter one
                action, rule = kernel.run(frame, found.first_buffer)
                assert (ACTION_NAMES.get(action, f"action {action}"), rule) == (
                    found.program.verdict,
                    found.program.rule,
                )
                assert action not in allowed(frame).get(rule, ())
        elif answer.proved:
            for frame, outcomes in expected.items():
                action, rule = kernel.run(frame)
                assert action in outcomes.get(rule, ()), frame.hex()
        counts[
            {True: "proved, and harmless on every sample", False: "refuted", None: "undecided"}[
                answer.proved
            ]
        ] += 1
    return counts


@pytest.mark.kernel
def test_a_flipped_bit_of_a_table_is_found():
    build = build_of(SMALL)
    name = build.manifest.program.tables
    at = build.files[name].index(bytes([255, 2, 18, 198]))  # just before a listed prefix
    assert try_mutants(build, [edited(build, name, lambda data: data.__setitem__(at, 254))]) == {
        "refuted": 1
    }


@pytest.mark.proof
@pytest.mark.kernel
@pytest.mark.parametrize("kind", ["constant", "sense", "offset", "table"])
def test_mutants(kind):
    build = build_of(SMALL)
    counts = try_mutants(build, (mutant(build, kind, Random(seed)) for seed in range(10)))
    print(f"{kind}: {dict(counts)}")
    assert counts["refuted"]


@pytest.mark.proof
@pytest.mark.kernel
@pytest.mark.parametrize("kind", ["constant", "sense", "offset", "table"])
def test_mutants_of_a_search(kind):
    build = build_of(SEARCHES)
    step = places_of(build, "step_for_texts")
    counts = try_mutants(build, (mutant(build, kind, Random(seed), step) for seed in range(4)))
    print(f"{kind}, in a search: {dict(counts)}")
    assert counts["refuted"] + counts["undecided"]


@pytest.mark.proof
@pytest.mark.kernel
def test_a_search_for_another_text_is_found():
    build = build_of(SEARCHES)

    def change(data):
        data[:] = data.replace(b"A LONGER", b"A LONGER".lower()).replace(b"abcde", b"abcdf")

    assert try_mutants(build, [edited(build, build.manifest.program.tables, change)]) == {
        "refuted": 1
    }


def cases():
    found = {path.stem: lambda path=path: policies.read(path).policy for path in EXAMPLES}
    for seed in range(6):
        text = PolicyWriter(Random(seed), stateful=seed % 2, forwarding=seed == 5).policy(8)
        found[f"generated {seed}"] = lambda text=text: policy_of(text)
    for number, shape in enumerate(lists.SHAPES):
        listed = "\n".join(map(str, lists.prefixes_of(shape)))
        text = lists.POLICIES["beside another" if number == 2 else "alone"]
        found[f"list {number}"] = lambda text=text, a=listed: policy_of(
            text, a=a, b="10.0.0.1\n::5"
        )
    found["dynamic sets"] = lambda: policy_of(large.many_dynamic_sets(10))
    found["searches"] = lambda: policy_of(large.many_searches(8))
    found["classifier"] = lambda: policy_of(large.many_rules(200))
    return found


@pytest.mark.proof
@pytest.mark.parametrize("clang", [0, 1], ids=["old clang", "recent clang"])
@pytest.mark.parametrize("name", cases())
def test_it_is_proved(name, clang, monkeypatch):
    monkeypatch.setenv("XDPP_CLANG", clangs()[clang])
    answer = capped(build_program(optimize(cases()[name]())))
    assert answer.proved, answer
