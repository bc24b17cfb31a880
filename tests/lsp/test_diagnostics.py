import os
import re
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from bench.analysis import random_rules
from bench.lsp_client import Refused, serving
from tests.support.editor import Editor, marked
from tests.support.files import EXAMPLES, checked, errors_of
from tests.support.network import wait_until

LISTED = 'set feed = file "feed.txt"\nrule feed: drop if src in feed\n'
SLOW = """rule a: drop over 1/s per src
test "long" { udp 198.51.100.7:1 > 203.0.113.1:2 => pass
  udp 198.51.100.7:1 > 203.0.113.1:2 times 10000000 => drop }
"""


def children(client):
    pid = client.process.pid
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


@pytest.mark.parametrize(
    "text",
    [
        "rule a: drop if src in nobody\nrule a: pass if\nset s = { 10.0.0.1/8 }",
        'rule a: drop if tcp\nassert "web": pass if dport == 80',
        'rule a: drop\ntest "t" { udp 198.51.100.7:1 > 203.0.113.1:2 => pass }',
    ],
)
def test_errors_are_those_of_check(editor, text):
    editor.type(text)
    expected = errors_of(text)
    found = editor.client.diagnostics(editor.uri(), bool)
    assert [
        (e["code"], e["message"], e["range"]["start"]) for e in found if e["severity"] == 1
    ] == [
        (
            each.code.value,
            "\n".join([each.message, *each.notes]),
            {"line": each.span.line - 1, "character": each.span.column - 1},
        )
        for each in expected
    ]


def test_a_warning_has_its_example_and_its_other_place_and_then_goes(editor):
    editor.type(text := "rule a: drop if tcp\nrule b: drop if tcp and dport == 22\n")
    (found,), (expected,) = editor.codes(["W0801"]), checked(text).warnings
    assert (found["severity"], found["message"].split("\n")[1:]) == (2, expected.notes)
    assert marked(text, found["relatedInformation"][0]["location"]["range"]).startswith("rule a")
    editor.type(text.replace("22", "22 # xdpp: allow never-fires"))
    editor.codes([])


@pytest.mark.parametrize(
    "before",
    ["\ufeff", 'assert "😀é": pass\t', "# a\u2028b\x0cc\x85\r\n\x0c\t", "# a\r\r# 😀\n"],
)
def test_positions(editor, before):
    editor.type(text := before + "rule a: pass if nothing\r\n")
    (found,) = editor.codes(["E0201"])
    assert marked(text, found["range"]) == "nothing"


@pytest.mark.slow
def test_positions_in_utf_8(tmp_path):
    with serving(general={"positionEncodings": ["utf-8"]}) as client:
        editor = Editor(client, tmp_path)
        editor.type(text := 'assert "😀é": pass if nothing')
        assert editor.codes(["E0201"])[0]["range"]["start"]["character"] == text.encode().find(
            b"no"
        )


@pytest.mark.slow
def test_a_refusal_leaves_no_traceback_in_the_log(tmp_path, capfd):
    with serving() as client, pytest.raises(Refused):
        Editor(client, tmp_path).ask("rename", "rule a¦: drop", newName="not a name")
    assert "Traceback" not in capfd.readouterr().err


def test_a_buffer_without_a_file(editor):
    editor.type("rule a: drop if nothing", "untitled:Untitled-1")
    editor.codes(["E0201"], "untitled:Untitled-1")
    editor.client.close("untitled:Untitled-1")
    editor.codes([], "untitled:Untitled-1")


def test_an_included_file_saved_and_unsaved(editor):
    editor.save("common/sets.xdpp", "set a = { 10.0.0.0/88 }")
    editor.type(text := 'include "common/sets.xdpp"\nrule a: drop if src in a')
    (found,) = editor.codes(["E0301"])
    assert marked(text, found["range"]) == '"common/sets.xdpp"'
    assert found["message"].startswith("common/sets.xdpp:1:11: ")
    editor.codes(["E0301"], "common/sets.xdpp")
    editor.type("set a = { 10.0.0.0/8 }", "common/sets.xdpp")
    editor.codes([])
    editor.codes([], "common/sets.xdpp")
    editor.client.close(editor.uri("common/sets.xdpp"))
    editor.codes(["E0301"])
    editor.type("default pass")
    editor.codes([], "common/sets.xdpp")


def test_a_fragment_is_checked_in_its_includer(editor):
    editor.save("main.xdpp", 'set a = { 10.0.0.0/8 }\ninclude "parts/rules.xdpp"')
    editor.type("rule a: drop if src in a and nothing", "parts/rules.xdpp")
    assert "`nothing`" in editor.codes(["E0201"], "parts/rules.xdpp")[0]["message"]


def test_two_includers_report_a_shared_fault_once(editor):
    editor.type("let a = nothing", "shared.xdpp")
    for name in ("one.xdpp", "two.xdpp"):
        editor.type('include "shared.xdpp"', name)
        editor.codes(["E0201"], name)
    editor.codes(["E0201"], "shared.xdpp")


def test_files_that_include_each_other(editor):
    editor.save("other.xdpp", 'include "p.xdpp"')
    editor.type('include "other.xdpp"')
    editor.codes(["E0204"])


@pytest.mark.parametrize("path", ["\\x00", "\\xff", "x" * 5000, "."], ids=len)
def test_a_path_that_no_file_has(editor, path):
    editor.type(f'include "{path}"')
    assert editor.client.diagnostics(editor.uri(), bool)[0]["code"] in ("E0101", "E0104")
    assert editor.client.ask("definition", editor.uri(), 0, 9) is None


def test_half_a_character(editor):
    editor.type('include "\ud800"')
    editor.codes(["E0102"])
    assert editor.client.ask("definition", editor.uri(), 0, 9) is None


def test_a_list_is_followed_on_disk(editor):
    editor.type(LISTED)
    editor.codes(["E0101"])
    editor.save("feed.txt", "198.51.100.1\n198.51.100.2\n198.51.100.300\n")
    (found,) = editor.codes(["E0501"])
    assert found["message"].startswith("feed.txt:3:1: ")
    assert found["relatedInformation"][0]["location"]["uri"] == editor.uri("feed.txt")
    editor.type(text := "\n\n" + LISTED)
    assert marked(text, editor.codes(["E0501"])[0]["range"]) == 'file "feed.txt"'
    editor.save("feed.txt", "198.51.100.1\n10.1.2.3\n")
    editor.client.notify("workspace/didChangeWatchedFiles", changes=[])
    (found,) = editor.codes(["W0810"])
    assert found["relatedInformation"][0]["location"]["range"]["start"]["line"] == 1


def test_an_edit_does_not_read_the_list_again(editor):
    def bytes_read():
        """Linux adds a child's count to the server's only when the child is reaped."""
        wait_until(lambda: not children(editor.client))
        return int(
            re.search(r"rchar: (\d+)", Path(f"/proc/{editor.client.process.pid}/io").read_text())[1]
        )

    editor.save("feed.txt", f"10.1.2.3\n{'#' * 99}\n" * 20_000)
    start = None
    for blank_lines in range(3):
        editor.type("\n" * blank_lines + LISTED)
        editor.codes(["W0810"])
        start = start or bytes_read()
    assert start > 2_000_000 > bytes_read() - start


@pytest.mark.parametrize("text", ['include "{}"', 'set a = file "{}"'])
def test_a_pipe_or_a_device_is_refused(editor, text):
    os.mkfifo(editor.folder / "pipe")
    for path in ("pipe", "/dev/zero", "/dev/stdin"):
        editor.type(text.format(path))
        assert "regular files" in editor.codes(["E0101"])[0]["message"]


def test_a_slow_check_holds_up_nothing_and_is_never_published(editor):
    editor.type("rule a: drop if nothing")
    editor.codes(["E0201"])
    editor.type(SLOW)
    editor.codes([])
    (slow,) = children(editor.client)
    assert editor.client.ask("completion", editor.uri(), 0, 0)
    assert slow in children(editor.client)
    start = len(editor.client.published)
    for number in range(50):
        editor.type(f"{SLOW}# {number}")
    editor.type("rule a: drop if")
    editor.codes(["E0103"])
    assert slow not in children(editor.client)
    versions = [e["version"] for e in editor.client.published[start:] if e["uri"] == editor.uri()]
    assert versions == sorted(versions)
    assert len(versions) < 10


def test_a_check_that_is_killed_says_so(editor):
    editor.type("default")
    editor.codes(["E0103"])
    editor.type(SLOW)
    editor.codes([])
    os.kill(int(*children(editor.client)), 9)
    assert "did not finish" in editor.codes(["W0813"])[0]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("farewell", ["shutdown", "exit", "end of input"])
def test_the_server_ends_during_a_check_and_leaves_no_child(tmp_path, farewell):
    with suppress(InterruptedError), serving() as client:
        editor = Editor(client, tmp_path)
        editor.type("default")
        editor.codes(["E0103"])
        editor.type(SLOW)
        editor.codes([])
        (child,) = children(client)
        editor.type("default", "other.xdpp")
        if farewell != "shutdown":
            client.notify("exit") if farewell == "exit" else client.process.stdin.close()
            assert client.process.wait(30) == 1
            raise InterruptedError  # or `serving` would take its leave too
    assert not Path(f"/proc/{child}").exists()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_server_and_its_check(tmp_path, ending):
    with suppress(InterruptedError), serving() as client:
        editor = Editor(client, tmp_path)
        editor.type("default")
        editor.codes(["E0103"])
        editor.type(SLOW)
        editor.codes([])
        with open(os.pidfd_open(int(*children(client)))) as child:
            client.process.send_signal(ending)
            assert client.process.wait(30) == -ending
            assert select.select([child], [], [], 3)[0]
        raise InterruptedError  # or `serving` would take its leave


def test_help_imports_neither_the_compiler_nor_pygls():
    command = [sys.executable, "-v", "-m", "xdpp", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "import 'xdpp.cli.lsp'" in result.stderr
    assert not re.findall(r"import '(?:pygls|xdpp\.lsp|xdpp\.compiler)\S*", result.stderr)


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_broken_text_gets_an_answer_to_everything(client, editor, path):
    random, whole, uri = Random(path.stem), path.read_text(), path.as_uri()
    scraps = [*whole.split(), *'"(){}\\\0\ud800\r😀', "(" * 3000, "\nrule default: ", "\n"]
    for _ in range(12):
        start = random.randrange(len(whole))
        head = whole[:start] + " ".join(random.choices(scraps, k=random.randrange(3)))
        client.write(uri, head + whole[start + random.choice([0, 1, 9, len(whole)]) :])
        assert "did not finish" not in str(client.diagnostics(uri))
        rule = whole[: whole.rfind("\nrule ")].count("\n") + 1, 6
        for place in ((head.count("\n"), len(head.rpartition("\n")[2])), rule):
            editor.answer("hover", uri, *place)
            client.ask("completion", uri, *place)
            client.ask("definition", uri, *place)
            client.ask("references", uri, *place, context={"includeDeclaration": True})
            try:
                client.ask("rename", uri, *place, newName="renamed")
            except Refused as refusal:
                if not re.search("can be renamed|may use|something else", str(refusal)):
                    raise
        options = {"tabSize": 2, "insertSpaces": True}
        client.request("textDocument/formatting", textDocument={"uri": uri}, options=options)


@pytest.mark.slow
def test_edits_are_answered_while_a_long_list_is_read(editor):
    editor.save(
        "feed.txt", "".join(f"2001:db8::{n % 9999}:{n // 9999}\n" for n in range(2_000_000))
    )
    readers = []
    for number in range(2):
        editor.type(f"{LISTED}let a{number} = nothing")
        editor.codes(["E0201"])
        wait_until(lambda: len(children(editor.client)) == 1)  # the check has ended
        readers.append(children(editor.client))
    assert readers[0] == readers[1] != []


@pytest.mark.slow
def test_memory_and_descriptors_stay_flat(editor):
    def after(edits):
        for number in range(edits):
            text = f"{LISTED}{''.join(random_rules(40))}rule r: drop if src in ¦ # {number}"
            editor.ask("completion", text)
            editor.ask("definition", text)
            editor.codes(["E0103"])
        process = Path(f"/proc/{editor.client.process.pid}")
        kilobytes = int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1])
        return kilobytes, len(list((process / "fd").iterdir()))

    editor.save("feed.txt", "198.51.100.1\n")
    (memory, descriptors), (later_memory, later_descriptors) = after(80), after(200)
    assert later_memory < memory + 5000
    assert later_descriptors <= descriptors + 1
