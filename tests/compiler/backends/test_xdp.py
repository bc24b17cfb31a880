"""The C, the build directory, and what is refused as too large."""

import difflib
import json
import shutil
import struct
from io import BytesIO
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import xdpp
from tests.support import large
from tests.support.files import ROOT, policy_of, unreviewed
from tests.support.golden import assert_golden
from xdpp.artifact.build import Build
from xdpp.commands import policy as policies
from xdpp.compiler import pipeline
from xdpp.compiler.backends.xdp import capacity
from xdpp.compiler.backends.xdp.clang import compile_c
from xdpp.compiler.backends.xdp.emit import fixed_headers, translate
from xdpp.compiler.backends.xdp.functions import deepest_stack, functions_of
from xdpp.compiler.passes.optimize import optimize
from xdpp.model.identity import fingerprint


def c_of(text):
    return translate(optimize(policy_of(text))).render()


def refusal_of(text):
    with pytest.raises(xdpp.PolicyError) as failure:
        pipeline.build_program(optimize(policy_of(text)))
    (found,) = failure.value.diagnostics
    assert found.code.value == "E0701"
    return found


@pytest.mark.parametrize("name", ["edge", "web"])
def test_the_c_reads_as_stored(name):
    program = optimize(policies.read(ROOT / f"examples/{name}.xdpp").policy)
    assert_golden(ROOT / f"tests/golden/{name}.bpf.c", translate(program).render())


@pytest.mark.parametrize("test", ["dport in s", "dport not in s"])
def test_a_rule_keeps_its_identity_when_a_set_that_it_names_changes(test):
    texts = (f"set s = {{ {port} }}\nrule r: drop if {test}" for port in (1, 2))
    assert len({fingerprint(policy_of(text).rules[1]) for text in texts}) == 1


def test_only_the_fields_in_use_are_read():
    assert "FIELDS_USED (FIELD_DPORT)" in c_of("rule link: drop if dport == 1")


@pytest.mark.parametrize("count", [5, 600])
@pytest.mark.slow
def test_adding_one_rule_is_a_small_diff(count):
    rules = large.many_rules_in_code(count).splitlines(keepends=True)
    edited = [rules[0], "rule added: drop if udp and dport == 7\n", *rules[1:]]
    diff = difflib.unified_diff(
        *(c_of("".join(each)).splitlines() for each in (rules, edited)), n=0
    )
    assert sum(line[0] in "+-" for line in diff) < 20


def test_the_rules_in_a_table_are_not_in_the_code():
    code = c_of(large.many_rules(900)).partition("NUMBER_OF_RULES")[2]
    assert "r450" not in code
    assert code.count("\n") < 450


def test_the_same_input_gives_the_same_bytes_in_any_folder(tmp_path, monkeypatch):
    for folder in ("one", "deep/two"):
        shutil.copytree(ROOT / "examples", tmp_path / folder)
    xdpp.compile(tmp_path / "one/web.xdpp", tmp_path / "a")
    monkeypatch.chdir(tmp_path / "deep/two")
    xdpp.compile("web.xdpp", "b")
    assert Build.read(tmp_path / "a") == Build.read(Path("b"))
    assert {"web.bpf.c", "web.bpf.o", "web.tables", "manifest.json"} <= set(
        Build.read(Path("b")).files
    )


def test_a_new_build_replaces_the_old_one_and_nothing_else(policy_file, tmp_path):
    out = tmp_path / "out"
    xdpp.compile(policy_file("", "old.xdpp"), out)
    (out / "notes.txt").write_text("mine")
    before = Build.read(out)
    with pytest.raises(xdpp.PolicyError):
        xdpp.compile(policy_file("rule", "new.xdpp"), out)
    assert Build.read(out) == before
    xdpp.compile(policy_file("", "new.xdpp"), out)
    assert {path.name.split(".")[0] for path in out.iterdir()} == {
        "new",
        "notes",
        "include",
        "manifest",
    }


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 99}, "format 99"),
        ({"name": "other"}, "damaged"),
        ({"files": {"../x": ""}}, "damaged"),
    ],
)
def test_a_changed_manifest_is_refused(policy_file, tmp_path, change, words):
    xdpp.compile(policy_file(""), tmp_path / "out")
    manifest = tmp_path / "out/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(xdpp.XdppError, match=words):
        Build.read(tmp_path / "out")


def test_users_text_stays_text_in_the_c(policy_file, tmp_path):
    long = "x" * 300
    names = ["a-b", "a_b", "a_b_2", "if", "COUNT", "non_ip", f"{long}1", f"{long}2"]
    text = "".join(
        f"set {name} = {{ {' '.join(f'10.0.{n}.{index}' for n in range(9))} }}\n"
        f"dynamic set {name}-d size 9\n"
        f"rule {name}: ban {name}-d for 1m if src in {name} or dst in {name}-d "
        "over 1/s per src track 9\n"
        for index, name in enumerate(names)
    )
    text += r'rule p: drop if payload at 0 == "*/ #error ??/" or payload at 0 == "\\\n#error \""'
    xdpp.compile(policy_file(text, '-o "x"\\\n#error é.xdpp'), tmp_path / "out")
    build = Build.read(tmp_path / "out")
    assert [rule.name for rule in build.manifest.rules][3:-2] == names
    assert b"\n#error" not in next(
        data for name, data in build.files.items() if name.endswith(".c")
    )


def test_a_function_that_clang_would_miscompile_is_refused(monkeypatch):
    monkeypatch.setattr(capacity, "LONGEST_FUNCTION", 1000)
    found = refusal_of("rule small: count if ttl == 1\n" + large.one_huge_condition(300))
    assert ("miscompile" in found.message, found.span.line) == (True, 2)


@pytest.mark.parametrize(
    ("text", "words", "line"),
    [
        ("".join(f"dynamic set d{n}\n" for n in range(129)), "128 dynamic sets", 129),
        (
            "rule a: drop if tcp over 1/s per src\nrule b: drop over 1/s per src track 16000000",
            "meters take",
            2,
        ),
    ],
)
def test_what_the_kernel_cannot_load_is_refused_with_its_place(text, words, line):
    found = refusal_of(text)
    assert (words in found.message, found.span.line) == (True, line)


def test_the_stack_is_measured_through_calls_and_loops():
    text = """#include "include/kernel.h"
        #define USE(size) u8 bytes[size] = {}; bpf_map_lookup_elem(0, bytes)
        VERIFIED_ONCE int leaf(void) { USE(100); return 0; }
        static long step(u32 number, void *unused) { USE(40); return leaf(); }
        VERIFIED_ONCE int other(void) { USE(150); return 0; }
        SEC("xdp") int xdpp(void *ctx) { USE(8); other(); return bpf_loop(2, step, NULL, 0); }"""
    functions = functions_of(compile_c("a.c", {"a.c": text.encode(), **fixed_headers()}))
    assert deepest_stack(functions, "xdpp") == 32 + 64 + 128


def test_a_program_that_needs_too_much_stack_is_refused(monkeypatch, policy_file, tmp_path):
    monkeypatch.setattr(capacity, "_MOST_STACK", 16)
    with pytest.raises(xdpp.PolicyError, match="bytes of stack"):
        xdpp.compile(policy_file("rule a: drop if udp"), tmp_path / "build")


@pytest.mark.parametrize("text", [large.every_feature, large.small_sets, large.many_rules])
def test_no_mask_meets_a_constant(text):
    """Newer verifiers follow both cases of that, and soon run out of instructions."""
    build = pipeline.build_program(optimize(unreviewed(text())))
    for name in (each for each in build.files if each.endswith(".o")):
        for section in ELFFile(BytesIO(build.files[name])).iter_sections():
            masks, code = set(), section.data() if section["sh_flags"] & 4 else b""
            for operation, registers, _, value in struct.iter_unpack("<BBhi", code):
                assert operation not in (0x47, 0x57, 0x44, 0x54) or registers not in masks, name
                if operation & 7 in (1, 4, 7):
                    masks.discard(registers & 15)
                if (operation, value) == (0xC7, 63):
                    masks.add(registers)
                if operation in (0x05, 0x85, 0x95):  # a jump, a call or the end
                    masks.clear()
