import pytest

from tests.lists.support import FORMATS, prefixes, read, refusal, request, stream
from tests.lists.test_shapes import spelled
from xdpp.common.diagnostics import Code
from xdpp.lists.reader import locate
from xdpp.model.prefix import parse_address

TABLE = spelled(
    "Netz;Ort;Wert;Tag\nA;Köln;0,5;2026-01-05\nB;Bonn;10;2026-02-01\nC;Bonn;;2025-12-31"
)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ([("Ort", "==", "Köln")], "A"),
        ([("ort", "!=", "Köln")], "B C"),
        ([("Wert", ">", 2)], "B"),
        ([("Wert", "!=", 10)], "A"),
        ([(3, "<=", 0.5)], "A"),
        ([("Tag", ">=", "2026"), (2, "==", "Bonn")], "B"),
    ],
)
def test_where_on_a_table(where, expected):
    assert prefixes(TABLE.encode("cp1252"), where=where) == spelled(expected)


@pytest.mark.parametrize(
    ("content", "clause"),
    [
        ("# feed\n# by,ip\n#\nX,A\nX,B", {"field": "ip"}),
        ("# IP\tnumber of lists\nA\t3\nB\t4\nX\t1", {"where": [("number of lists", ">", 2)]}),
        ("IP Address\nA\nB", {"field": "IP Address"}),
        ("v4,v6\nA,\n,C\nB,", {"field": "v4"}),
        ("start,end\n192.0.2.8,192.0.2.15\nB,B", {"field": "start"}),
        ("add s A\nadd t X\nadd s B", {"where": [("set", "==", "s")]}),
        ("r|DE|ipv4|192.0.2.8|8\nr|FR|ipv4|X|1\nr|DE|ipv4|B|1", {"where": [(2, "==", "DE")]}),
        ('[{"from": "X", "to": "B"}, {"to": "A"}]', {"field": "to"}),
        ('[{"first": "192.0.2.8", "last": "192.0.2.15"}, {"last": "B"}]', {"field": "last"}),
        ('{"me": "X", "a": {"bad": {"v4": ["A"], "note": "x"}}, "bad": "B"}', {"field": "bad"}),
        ('[{"ips": ["A", "B"], "n": 5}, {"ips": ["X"], "n": 1}]', {"where": [("n", ">", 2)]}),
        ('[{"ip": "A", "n": 5}, {"ip": "X"}, {"ip": "B", "n": "7"}]', {"where": [("n", ">", 2)]}),
        ('{"A": {"n": 5}, "X": {}, "B": {"n": 3}}', {"where": [("n", ">", 2)]}),
        ('{"A": {"n": 5}, "me": {"ip": "X"}, "B": {"n": 3}}', {"where": [("n", ">", 2)]}),
        ('{"l": ["A", {"ip": "X", "n": 1}, {"ip": "B"}], "n": 5}', {"where": [("n", ">", 2)]}),
        (
            '{"ip": "A", "meta": {"on": true}}\n{"ip": "X", "on": false}\n{"ip": "B", "on": true}',
            {"where": [("on", "==", "true")]},
        ),
        (
            '[{"ip": ["A", "B"], "tags": ["a", "b"]}, {"ip": "X", "tags": ["a"]}]',
            {"where": [("tags", "==", "b")]},
        ),
        (
            '[{"ip": ["A", "B"], "tags": ["a"]}, {"ip": "X", "tags": ["a", "b"]}]',
            {"where": [("tags", "!=", "b")]},
        ),
        ('{"ip": "A"}\n{"ip": "X", "no\n{"ip": "B"}', {"lenient": True}),
    ],
)
def test_field_and_where(content, clause):
    assert prefixes(spelled(content), **clause) == spelled("A B")


@pytest.mark.parametrize(
    ("content", "clause", "code", "text"),
    [
        (TABLE, {"field": "Nets"}, Code.BAD_LIST_CLAUSE, "did you mean `Netz`"),
        (TABLE, {"field": 5}, Code.BAD_LIST_CLAUSE, "4 columns"),
        (TABLE, {"field": 0}, Code.BAD_LIST_CLAUSE, "from 1"),
        (TABLE, {"field": "Ort"}, Code.BAD_LIST_ENTRY, "`Köln` is not an address"),
        (TABLE, {"where": [("Ort", ">", 1)]}, Code.BAD_LIST_ENTRY, "with a number"),
        (TABLE, {"where": [("Ort", "==", "bonn")]}, Code.EMPTY_LIST, '"Ort" == "bonn"'),
        (TABLE, {"minimum": 4}, Code.SHORT_LIST, "3 entries"),
        ("# none", {"minimum": 1}, Code.SHORT_LIST, "0 entries"),
        ("A;1,250", {"where": [(2, ">", 1)]}, Code.BAD_LIST_ENTRY, "thousands"),
        ("ip,ip\nA,B", {"field": "ip"}, Code.AMBIGUOUS_LIST, "both named"),
        ("A\nB", {"field": "ip"}, Code.BAD_LIST_CLAUSE, "no header"),
        ("add s A", {"field": 2}, Code.BAD_LIST_CLAUSE, "column 3"),
        ('{"hooks": ["A"]}', {"field": "hook"}, Code.BAD_LIST_CLAUSE, "did you mean `hooks`"),
        ('{"hooks": ["A"]}', {"field": 1}, Code.BAD_LIST_CLAUSE, "numbered"),
        ('{"a": ["A", "example.org"]}', {"field": "a"}, Code.BAD_LIST_ENTRY, "example.org"),
    ],
)
def test_a_clause_that_does_not_fit(content, clause, code, text):
    found = refusal(spelled(content), **clause)
    assert found.code is code
    assert text in str(found)


def test_one_warning_counts_host_bits_and_one_skipped_lines():
    content = "10.0.0.1\n 10.1.0.1/16\nx\n10.2.0.1/16\n2001:db8::1/32\n10.0.0.256"
    found, warnings = read(content, lenient=True, minimum=4)
    assert found.entries == 4
    assert [(w.span.line, w.message) for w in warnings] == [
        (2, "masked the host bits of 3 prefixes; this is the first"),
        (3, "skipped 2 unreadable lines; this is the first"),
    ]


@pytest.mark.parametrize("content", ["", "\n\n", "# none today\n; 192.0.2.1\n;192.0.2.2\n// x"])
def test_only_comments_is_a_warning(content):
    found, [warning] = read(content)
    assert (found.entries, bool(found.addresses), warning.code) == (0, False, Code.ONLY_COMMENTS)


def test_a_list_cannot_steer_the_terminal():
    shown = str(refusal("192.0.2.1\n\x1b[2J" + "x" * 5000))
    assert "\x1b" not in shown
    assert len(shown) < 1000
    assert read('{"\\u001b\\ud800": "192.0.2.1"}')[0].shape.isprintable()


@pytest.mark.parametrize(
    ("content", "address", "place"),
    [
        ("B\n192.0.2.8-192.0.2.9\nA", "192.0.2.9", "feed:2:1"),
        ("B\nA\n192.0.2.8-192.0.2.9", "192.0.2.9", "feed:2:1"),
        ("A\n2001:db8:1::/48\nC", "2001:db8::", "feed:3:1"),
        ("A\n" * 30_000 + "B", "203.0.113.77", "feed:30001:1"),
        ('n,ip\n"a\nb",A\nc,B', "203.0.113.77", "feed:4:3"),
        ('{"a": [\n "A",\n "B"]}', "203.0.113.77", "feed:3:3"),
        ((FORMATS / "registry.txt").read_text(), "198.51.100.9", "feed:5:17"),
        ("A # X", "192.0.2.200", "None"),
        ("A", "::192.0.2.9", "None"),
    ],
    ids=range(9),
)
def test_locate(content, address, place):
    assert str(locate(stream(spelled(content)), request(), *parse_address(address))) == place
