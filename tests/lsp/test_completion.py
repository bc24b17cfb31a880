import pytest

from tests.support.editor import replaced

HEAD = """set office = { 192.0.2.0/24 }
dynamic set bans
let ssh = tcp and dport == 22
rule first: drop if ssh
"""
PACKET = "tcp 198.51.100.7:1 > 203.0.113.1:2"


def offers(editor, text):
    return {each["label"] for each in editor.ask("completion", text if "¦" in text else text + "¦")}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("rule a: drop if src in ", "office bans"),
        ("RULE a: DROP IF SRC NOT IN of¦\nrule b: pass", "office bans"),
        ("set web = { 80 }\nset more = web\nrule a: drop if dport in ", "web more"),
        ("set web = ({ 80 })\nrule a: drop if dst in ", "office bans"),
        ("rule a: ban ", "bans"),
        ("rule a: balance ", "office"),
        ("rule a: balance office via ", "ipip vxlan"),
        ("rule a: steer cpus { 1 } by ", "flow src turn"),
        ("rule a: drop over 10/", "s m h d"),
        ("rule a: drop over 10/s per src, ", "src dst sport dport"),
        ("rule a: drop if dport ", "in not"),
        ("rule a: drop if tcp ", "and or over under log"),
        ("rule a: drop if tcp.flags ", "has"),
        ("rule a: drop if payload ", "at contains"),
        ("rule a: drop if src == ", "dst"),
        ("rule a: drop if tcp.flags has syn|", "fin syn rst psh ack urg ece cwr none"),
        ("set a = office except ", "office a file"),
        ('set a = file "x" ', "field where min lenient except"),
        ("default ", "pass drop"),
        ("dynamic ", "set"),
        (f'test "t" {{\n  {PACKET} => ', "pass drop forward"),
        (f'test "t" {{\n  {PACKET} => drop by ¦\n}}', "first default link"),
        (f'test "t" {{\n  tcp 1.2\n  udp >\n  {PACKET} => drop by ', "first default link"),
        ('test "t" {\n  add ', "bans"),
        ("rule ", ""),
        ("rule a: drop # if src in ", ""),
        ('assert "if src in ¦": pass', ""),
        ("rule a: drop if dport == 5", ""),
    ],
)
def test_just_what_fits(editor, text, wanted):
    assert offers(editor, HEAD + text) == set(wanted.split())


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("", "rule set let default test and", "office src"),
        ("rule a: ", "pass drop ban synproxy", "office src rule"),
        ("rule a: drop if ", "ssh src tcp.flags syn reply not payload", "office first pass rule"),
        ("rule a: drop if (udp or\n  not ", "ssh src", "office"),
        ("rule a: drop if icmp.type == ", "echo-request", "packet-too-big gre ssh"),
        ("rule a: drop if icmp6.type in { echo-reply, ", "packet-too-big", "office gre"),
        ("rule a: drop if proto in ", "gre", "ef bans office"),
        ('rule a: drop if src in }\nassert "a": pass if ', "ssh", "office"),
        (f'test "t" {{ {PACKET} ', "syn mss ttl times payload", "ssh redirect"),
        ('test "t" { icmp6 ::1 > ::2 type ', "packet-too-big", "source-quench"),
    ],
)
def test_among_others(editor, text, wanted, unwanted):
    found = offers(editor, HEAD + text)
    assert found >= set(wanted.split())
    assert not found & set(unwanted.split())


def test_at_the_start_of_an_empty_file(editor):
    assert offers(editor, "") >= {"rule", "include"}


@pytest.mark.parametrize(
    ("typed", "whole"), [("tcp.", "tcp.flags"), ("icmp.type == echo-r", "icmp.type == echo-reply")]
)
def test_the_whole_word_is_replaced(editor, typed, whole):
    start = 'assert "😀": pass if '
    items = editor.ask("completion", f"{start}{typed}¦")
    (item,) = (each for each in items if each["label"] == whole.split()[-1])
    assert replaced(start + typed, [item["textEdit"]]) == start + whole


def test_names_from_below_and_from_included_files(editor):
    editor.save("sets.xdpp", "set included = { 1 }")
    text = 'include "sets.xdpp"\nrule a: drop if dport in ¦\nset below = {'
    assert offers(editor, text) == {"included", "below"}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('include "', {"lists/", "sets.xdpp"}),
        ('set a = FILE\n  "lists/dr¦op.txt" min 1', {"drop.txt", "😀 é.csv"}),
        ('include "lists/../', {"lists/", "sets.xdpp"}),
        ('include "missing/', set()),
        ('include "\0/', set()),
        ('set a = file "lists/drop.txt"', set()),
        ('set a = file "lists/drop.txt" field "', set()),
        ('# include "', set()),
    ],
)
def test_paths(editor, text, wanted):
    for name in ("sets.xdpp", ".hidden", 'a"b', "lists/drop.txt", "lists/😀 é.csv"):
        editor.save(name, "")
    assert offers(editor, text) == wanted


def test_only_the_last_part_of_a_path_is_replaced(editor):
    editor.save("😀/a b.txt", "")
    (item,) = editor.ask("completion", 'set a = file "😀/a ¦"')
    assert replaced('set a = file "😀/a "', [item["textEdit"]]) == 'set a = file "😀/a b.txt"'
