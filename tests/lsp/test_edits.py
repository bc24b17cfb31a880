"""Definition, references, rename and formatting."""

import json
import re

import pytest

from bench.lsp_client import Refused
from tests.support.editor import marked, replaced
from xdpp.commands.fmt import format_files

# Each of S, L and R is a set, a let or a rule named `ports`, which is a keyword too.
KINDS = """\ufeffset S = { 192.0.2.1 } # ports\r
set more = (S + { 192.0.2.2 }) except S
let L = tcp and not src in S
let other = (L or udp)
dynamic set D
rule R: drop if L and dst not in S over 5 ports in 1s per src\r
rule ban: ban D for 1m if src in D and payload contains "ports"
rule lb: balance S via ipip from S
notrack if L
assert "😀 ports": forward if L and src in
S
test "ports" {
  add D 192.0.2.9
  tcp 192.0.2.7:1 > 192.0.2.8:2 => drop by R
}
"""
NAMES = {"S": "ports", "L": "ports", "R": "ports", "D": "Ports"}


def spelled(text, **names):
    return re.sub(r"\b[SLRD]\b", lambda letter: (NAMES | names)[letter[0]], text)


def uses(letter):
    """The text with the cursor at each use."""
    starts = (each.start() for each in re.finditer(rf"\b{letter}\b", KINDS))
    return [spelled(f"{KINDS[:start]}¦{KINDS[start:]}") for start in starts]


@pytest.mark.parametrize("letter", NAMES)
def test_definition_from_each_use(editor, letter):
    found = [editor.ask("definition", text) for text in uses(letter)]
    edit = {"range": found[0]["range"], "newText": "¦" + NAMES[letter]}
    assert replaced(spelled(KINDS), [edit]) == uses(letter)[0].replace("\r", "")
    assert found == found[:1] * len(found)


@pytest.mark.parametrize("letter", NAMES)
def test_rename_touches_just_that_symbol(editor, letter):
    changes = editor.ask("rename", uses(letter)[-1], newName="new-name")["changes"]
    wanted = spelled(KINDS, **{letter: "new-name"}).replace("\r", "")
    assert replaced(spelled(KINDS), changes[editor.uri()]) == wanted


def test_references_and_symbols(editor):
    for with_declaration in (True, False):
        found = editor.ask(
            "references", uses("L")[1], context={"includeDeclaration": with_declaration}
        )
        assert [e["range"]["start"]["line"] for e in found] == [2] * with_declaration + [3, 5, 8, 9]
    symbols = editor.client.request(
        "textDocument/documentSymbol", textDocument={"uri": editor.uri()}
    )
    assert " ".join(each["name"] for each in symbols) == spelled("S more L other D R ban lb")


def test_definition_in_half_typed_text_and_other_files(editor):
    editor.save("sub/sets.xdpp", sets := 'assert "😀": pass set a = {\nlet a = tcp')
    editor.save("feed.txt", "")
    found = editor.ask("definition", 'include "sub/sets.xdpp"\nrule a: drop if src in ¦a and (')
    assert (found["uri"], found["range"]["start"]["line"]) == (editor.uri("sub/sets.xdpp"), 0)
    assert marked(sets, found["range"]) == "a"
    assert editor.ask("definition", 'include "su¦b/sets.xdpp"')["uri"] == editor.uri(
        "sub/sets.xdpp"
    )
    assert editor.ask("definition", 'set b = file "sub/../¦feed.txt" +')["uri"] == editor.uri(
        "feed.txt"
    )
    assert editor.ask("definition", 'include "mis¦sing"') is None


def test_rename_reaches_every_policy_that_shares_the_name(editor):
    texts = {
        "shared.xdpp": "rule shared: drop if src in admins",
        "closed.xdpp": 'include "shared.xdpp"\nset admins = { 10.0.0.1 }',
        "p.xdpp": 'set admins = { 10.0.0.2 }\ninclude "shared.xdpp"',
    }
    for name, text in {**texts, "p.xdpp": "", "apart.xdpp": "set admins = { 1 }"}.items():
        editor.save(name, text)
    changes = editor.ask("rename", texts["p.xdpp"].replace("adm", "a¦dm"), newName="staff")[
        "changes"
    ]
    assert changes.keys() == set(map(editor.uri, texts))
    for name, text in texts.items():
        assert replaced(text, changes[editor.uri(name)]) == text.replace("admins", "staff")


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("set ¦a = { 1 }", "1st", "not a name"),
        ("set ¦a = { 1 }", "a b", "not a name"),
        ("set ¦a = { 1 }", "FILE", "cannot be named"),
        ("let ¦a = udp", "tcp", "cannot be named"),
        ("rule ¦a: drop", "default", "cannot be named"),
        ("rule ¦a: drop", "link", "built-in"),
        ("rule ¦link: drop", "a", "built-in"),
        ("set ¦a = { 1 }\ndynamic set b", "b", "already"),
        ("let ¦a = udp\nrule r: pass if reply", "reply", "something else"),
        ("set ¦a = { 1 }\nrule r: pass if proto in gre", "gre", "something else"),
        ("set ¦a = { 1 }\nrule r: pass if src == dst", "dst", "something else"),
        ("let ¦a = udp\nrule r: pass if a", "contains", None),
        ("set ¦a = { 1 }\nrule r: pass if dport in a", "payload", None),
        ("set ¦a = { 1 }\nrule a: pass if dport in a\nrule b: drop if", "b", None),
        ("set ¦a = { 1 }\nrule r: pass if dport in a and", "b", "does not parse"),
        ('set ¦a = { 1 }\ninclude "missing"', "b", "cannot be read"),
        ("rule a: drop if t¦cp", "b", "can be renamed"),
    ],
)
def test_what_rename_refuses(editor, text, name, reason):
    if reason:
        with pytest.raises(Refused, match=reason):
            editor.ask("rename", text, newName=name)
    else:
        assert len(editor.ask("rename", text, newName=name)["changes"][editor.uri()]) == 2


def test_prepare_rename(editor):
    assert marked("let a-b = udp", editor.ask("prepareRename", "let a-b¦ = udp")) == "a-b"
    assert editor.ask("prepareRename", "let a = u¦dp") is None


def test_formatting_is_fmt(editor):
    def edits(text):
        editor.type(text)
        return formatting(editor)

    editor.save("p.xdpp", text := spelled(KINDS) + "DEFAULT   drop # 😀\u2028😀")
    format_files((str(editor.folder / "p.xdpp"),), write=True)
    formatted = (editor.folder / "p.xdpp").read_text()
    assert replaced(text, edits(text)) == formatted != text
    assert edits(formatted) == edits("rule   a: drop if") == []


def formatting(editor):
    named, options = {"uri": editor.uri()}, {"tabSize": 8, "insertSpaces": False}
    return editor.client.request("textDocument/formatting", textDocument=named, options=options)


def test_a_byte_that_is_not_utf_8_loses_no_edit(editor):
    editor.type("default   pass")
    named = {"uri": editor.uri(), "version": editor.client.versions[editor.uri()]}
    params = {"textDocument": named, "contentChanges": [{"text": "default   drop # cafX"}]}
    body = json.dumps({"jsonrpc": "2.0", "method": "textDocument/didChange", "params": params})
    editor.client.send_body(body.encode().replace(b"cafX", b"caf\xe9"))
    assert editor.codes(["E0102"])[0]["range"]["start"]["character"] == 20
    assert formatting(editor) == []


def test_a_client_that_sends_parts_of_the_text(editor):
    def change(start, end, text):
        start, end = ({"line": line, "character": column} for line, column in (start, end))
        return {"range": {"start": start, "end": end}, "text": text}

    editor.type('\ufeffassert "😀":  pass\r\n#\u2028a\rrule a: drop')
    changes = [
        change((0, 15), (0, 19), "drop"),
        change((1, 2), (2, 6), "b\nrule c"),
        change((9, 0), (9, 0), " log"),
    ]
    named = {"uri": editor.uri(), "version": editor.client.versions[editor.uri()]}
    editor.client.notify("textDocument/didChange", textDocument=named, contentChanges=changes)
    (edit,) = formatting(editor)
    assert edit["newText"] == 'assert "😀": drop\n#\u2028b\nrule c: drop log\n'


def test_a_linked_file_takes_its_paths_from_the_link(editor):
    editor.save("available/web.xdpp", text := 'include "more.xdpp"\nlet web = tcp')
    editor.save("enabled/more.xdpp", "rule a: drop if web and nothing")
    (editor.folder / "enabled/web.xdpp").symlink_to("../available/web.xdpp")
    editor.type('include "enabled/web.xdpp"')
    real, more = "available/web.xdpp", editor.uri("enabled/more.xdpp")
    assert editor.ask("definition", text.replace("more", "m¦ore"), real)["uri"] == more
    assert marked(text, editor.codes(["E0201"], real)[0]["range"]) == '"more.xdpp"'
    changes = editor.ask("rename", text.replace("web", "w¦eb"), real, newName="http")["changes"]
    assert changes.keys() == {editor.uri(real), more}
