"""Origins that differ from the samples in their details. A, B and C stand for the entries below."""

import re

import pytest

from tests.lists.support import prefixes, refusal
from xdpp.common.diagnostics import Code

STAND_INS = {"A": "192.0.2.8/29", "B": "203.0.113.77", "C": "2001:db8::/32", "X": "192.0.2.200"}


def spelled(text):
    return re.sub(r"(?<!\w)(?!(?<=-)A )[ABCX](?!\w)", lambda match: STAND_INS[match[0]], text)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("097.110.168.122", "97.110.168.122"),
        ("192.0.2.8 / 29", "A"),
        ("192.0.2.8 /29", "A"),
        ("192.0.2.8 0.0.0.7", "A"),
        ("192.0.2.8/0.0.0.7", "A"),
        ("192.0.2.8 netmask 255.255.255.248", "A"),
        ("192.0.2.8 \u2014 192.0.2.15", "A"),
        ("192.0.2.8 -192.0.2.15", "A"),
        ("192.0.2.8 to 192.0.2.15", "A"),
        ("192.0.2.8-15", "A"),
        ("B 0.0.0.0", "B"),
        ("B 255.255.255.255", "B"),
        ("224.0.0.0 240.0.0.0", "224.0.0.0/4"),
        ("0.0.0.0/0.0.0.0", "0.0.0.0/0"),
        ("192.0.2.*", "192.0.2.0/24"),
        ("10.1.*.*", "10.1.0.0/16"),
        ("B:8080", "B"),
        ("203[.]0[.]113[.]77", "B"),
        ("'B'", "B"),
        ("B - a scanner", "B"),
        ("B#X", "B"),
        ("B // X", "B"),
        ("B ; X was here", "B"),
        ("[2001:db8::1]:443", "2001:db8::1"),
        ("2001:DB8::1:443", "2001:db8::1:443"),
        ("2001:db8::4 - 2001:db8::7", "2001:db8::4/126"),
        ("::/0", "::/0"),
    ],
)
def test_ways_to_write_an_entry(written, expected):
    assert prefixes(spelled(written)) == spelled(expected)
    later = "9.0.0.1\n" * 300 + spelled(written)
    assert prefixes(later) == prefixes(spelled(f"9.0.0.1\n{expected}"))


@pytest.mark.parametrize(
    "content",
    [
        "Blocked hosts\nas of today\nIP\nA\nB\nC",
        "Report for X\nA\nB\nC",
        "A B C",
        "A;B;C",
        "A ; B ; C",
        "A, B, # was X, then gone\nC",
        "A B\nC",
        "A,\nB,\nC",
        "A ; REF\nB # X\nC 5",
        "; list\nA ; REF\n;X ; REF\nB ; X\nC ; REF",
        "A\nB ; X\nC",
        "A 5 # x,X\nB\nC",
        "deny A;\ndeny B;\ndeny C;",
        "-I INPUT -s A -j DROP\n-I INPUT -s B -j DROP\n-I INPUT -s C -j DROP",
        "1|A|x\n2|B|y\n3|C|z",
        "Lab #2,A\nLab #3,B # X\nLab #4,C",
        "note,ip\nseen at X,A\nX,B\n,C\nnone,C\nnone,C",
        'ip,note\nA,"two\nX,lines"\nB,"say ""X"""\nC,5" disk',
        '"A" , "x"\n"B" , "y"\n"C" , "z"',
        "sep=;\nGrund;Netz\n;A\nScan;B\n; X\n;C",
        ";Netz;Wert\n;A;1\n;B;2\n;C;3",
        "ip,n\nA,1\n\ufeffip,n\nB,2\nC,3\n\x1a",
        "network,prefix_length\n192.0.2.8,29\nB,32\n2001:db8::,32",
        "cidr,ip\n29,192.0.2.8\n32,B\n32,2001:db8::",
        "Netz;Maske\n192.0.2.8;255.255.255.248\nB;\nC;",
        "mask,ip\n255.255.255.248,192.0.2.8\n255.255.255.255,B\n,C",
        "192.0.2.8,255.255.255.248\nB,255.255.255.255\nC",
        f"start,count\n192.0.2.8,8\nB,1\n2001:db8::,{2**96}",
        "End,n,Start\n192.0.2.15,1,192.0.2.8\nB,2,B\n2001:db8:LAST,3,2001:db8::",
        "cc,ipFrom,ipTo\nZZ,192.0.2.8,192.0.2.15\nZZ,B,B\nZZ,2001:db8::,2001:db8:LAST",
        "192.0.2.8,192.0.2.15,ZZ\nB,B,ZZ\n2001:db8::,2001:db8:LAST,ZZ",
        "# Start\tEnd\n192.0.2.8\t192.0.2.15\nB\tB\n2001:db8::\t2001:db8:LAST",
        "début fin n\n192.0.2.8 192.0.2.15 29\nB B 32\n2001:db8:: 2001:db8:LAST 32",
        "r|ZZ|ipv4|192.0.2.8|8|0|a\nr|ZZ|ipv4|B|1|0|a|id\nr|ZZ|ipv6|2001:db8::|32|0|a",
        "create v4 hash:net\nadd v4 A\nadd v4 B\ncreate v6 hash:net family inet6\nadd v6 C",
        "ipset -exist add s A\nipset add s B\nipset add t C",
        "a, b:192.0.2.8-192.0.2.15\nX:B-B\nbad:2001:db8::-2001:db8:LAST",
        '["A", "B", "C",]',
        '// feed\n{"a": {"b": [["A"], {"c": "B"}]}, "n": -Infinity, "v": "1.0.6099.1", "d": "C"}',
        '{"A": 1, "B": {"seen": "at X"}, "C": null}',
        '["192.0.2.8\\/29", "B", "\\u0032001:db8::/32", "12:30:00", "00:11:22:33:44:55"]',
        '[{"end": "192.0.2.15", "start": "192.0.2.8"}, {"ip": "B", "count": 8}, {"net": "C"}]',
        '[{"ip": "192.0.2.8", "netmask": "255.255.255.248"}, "B", "C"]',
        '["A", "B", {"ip": "2001:db8::", "prefixLen": 32}]',
        '[{"ip": "192.0.2.8", "prefix": 29, "via": "B"}, "C"]',
        '[{"from": "192.0.2.8", "to": "192.0.2.15"}, "B", "C"]',
        '[{"start": "192.0.2.8", "count": 8}, "B", "C"]',
    ],
)
def test_shapes(content):
    assert prefixes(spelled(content).replace(":LAST", ":ffff" * 6)) == spelled("A B C")


def test_a_count_is_no_length():
    assert prefixes("192.0.2.0 24\n192.0.2.9 24") == "192.0.2.0 192.0.2.9"
    assert prefixes("ip,count\n192.0.2.0,24\n10.0.0.0,8") == "10.0.0.0 192.0.2.0"
    assert prefixes("192.0.2.0 24\n10.0.0.0 8", field=1) == "10.0.0.0 192.0.2.0"


def test_a_logged_address_is_no_mask():
    log = "src,dst\n192.0.2.1,255.0.0.0\n192.0.2.3,198.51.100.1"
    assert prefixes(log, field="src") == "192.0.2.1 192.0.2.3"


def test_the_end_of_a_range_is_no_mask():
    assert prefixes("start,end\n224.0.0.0,255.255.255.255") == "224.0.0.0/3"
    assert (
        prefixes("10.0.0.0,10.255.255.255\n224.0.0.0,255.255.255.255") == "10.0.0.0/8 224.0.0.0/3"
    )


def test_a_set_with_a_netmask_holds_networks():
    assert prefixes("create s hash:ip netmask 24\nadd s 192.0.2.0") == "192.0.2.0/24"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("X,B\n192.0.2.201,203.0.113.9", "column 1 and column 2"),
        ("A ; X", "column 1 and column 2"),
        ("192.0.2.8 192.0.2.15", "column 1 and column 2"),
        ("192.0.2.5 192.0.2.9\nB", "column 1 and column 2"),
        ("from,to\nX,B\n192.0.2.9,B\n192.0.2.1,B", "(from) and column 2 (to)"),
        ("ipv4,ipv6\n,C\nA,\nB,", "(ipv4) and column 2 (ipv6)"),
        ("192.0.2.0 24\n10.0.0.0 8", "prefix length or a count"),
        ("start,length\n192.0.2.0,24\n10.0.0.0,8", "prefix length or a count"),
        ("Netz;Präfix\n192.0.2.0;24\n10.0.0.0;8", "prefix length or a count"),
        ("network,size\n192.0.2.0,256\n10.0.0.0,512", "size of a network or a tally"),
        ("a,b,c\nA,B\nA,B,C", "(a) and column 2 (b)"),
        ('{"from": "X", "to": "B"}', "a range or a connection"),
        ("Grund;Netz\nScan; x;A\nFlut;B\nFlut;C", "column 2 (Netz) and column 3"),
        ("allow A;\ndeny B;", "`allow`, and others `deny`"),
        ("add good A\nadd bad B", "several sets"),
        ("add s A\nadd s 192.0.2.9 nomatch", "nomatch"),
    ],
)
def test_what_reads_two_ways_is_refused_even_if_lenient(content, cause):
    found = refusal(spelled(content), lenient=True)
    assert found.code is Code.AMBIGUOUS_LIST
    assert cause in found.message


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("192.0.2.300\nB", 1, "not an IPv4 address"),
        ("10.0.0/8\nB", 1, "not an IPv4 address"),
        ("2001:db8::1::2\nB", 1, "not an IPv6 address"),
        ("!A\nB", 1, "not an IPv4 address"),
        ("a\nb\nc\nd\nB", 4, "`d` is not an address"),
        ("A\nB/33", 2, "not a prefix length"),
        ("A\n192.0.2.9-192.0.2.1", 2, "backwards"),
        ("A\n192.0.2.9 - 15", 2, "range or be a count"),
        ("A\n192.0.2.0 255.0.255.0", 2, "neither a netmask"),
        ("A\n0.0.0.0 255.255.255.255", 2, "one address or all"),
        ("A\nB/0.0.0.0", 2, "one address or all"),
        ("A\nB:99999", 2, "address"),
        ("A, B, 192.0.2.999, C, X", 1, "not an IPv4 address"),
        ("A\n" * 300 + "X B", 301, "second address"),
        ('ip,note\nA,"open\nB,x\nC,"y"', 2, "quoted cell"),
        ('"ip"\n"A",1\n"203.0.113.7', 3, "quoted cell"),
        ("192.0.2.8  192.0.2.15, 0, x\nB - B , 0, y", 1, "second address"),
        ("n,ip\n1,A\n2,\n3,B", 3, "missing"),
        ("start,end\n192.0.2.9,192.0.2.1", 2, "backwards"),
        ("r|ZZ|ipv4|B|1|0|a\nr|ZZ|ipv4|255.255.255.0|512|0|a", 2, "number of addresses"),
        ("r|ZZ|ipv4|B|1|0|a\nr|ZZ|ipv4|192.0", 2, "registry record"),
        ("add s B,tcp:80", 1, "more than an address"),
        ("add s B\ndel s B", 2, "adds no entry"),
        ('[\n"192.0.2.300",\n"A"]', 2, "not an IPv4 address"),
        ('[\n"A",\n"B"', 3, "cut off"),
        ('{"a": "A"}\n{"a" "B"}', 2, "not valid"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unreadable_line_is_blamed(content, line, cause):
    found = refusal(spelled(content))
    assert (found.code, found.span.line) == (Code.BAD_LIST_ENTRY, line)
    assert cause in found.message


@pytest.mark.parametrize(
    "content",
    [
        "Too many requests",
        "Rate limit exceeded for X",
        "Too Many Requests\nYour IP X",
        "X has been blocked for now",
        "a\nb\nc\nd\ne",
        "ip,count\n",
        "0.0.0.0 ads.example.com\n0.0.0.0 more.example.com",
        "<!DOCTYPE html>\n<pre>\nX\n</pre>",
        '{"error": "X must wait"}',
        "[]",
    ],
)
def test_text_with_no_entry(content):
    assert refusal(spelled(content)).code is Code.EMPTY_LIST
    assert refusal(spelled(content), lenient=True).code is Code.EMPTY_LIST


@pytest.mark.parametrize(
    "members",
    ['"ip": "192.0.2.0", "subnet": "255.255.255.0"', '"m": "255.255.255.0", "a": "192.0.2.0"'],
)
def test_a_json_mask_is_known_by_its_value(members):
    assert prefixes(f"[{{{members}}}]") == "192.0.2.0/24"


@pytest.mark.parametrize(
    "content",
    [
        '[["192.0.2.0", "192.0.2.255"]]',
        '{"rows": [["192.0.2.0", 24]]}',
        '[["192.0.2.0", "255.255.255.0"]]',
        "192.0.2.0,24\n",
    ],
)
def test_a_pair_that_may_be_one_network_is_refused(content):
    assert refusal(content).code.value == "E0504"


def test_a_json_pair_that_is_no_network_is_read():
    assert (
        prefixes('[["192.0.2.7", 24], ["192.0.2.9", "198.51.100.1"]]')
        == "192.0.2.7 192.0.2.9 198.51.100.1"
    )


@pytest.mark.parametrize(
    "first", ["* 192.0.2.1 scanner", "-192.0.2.1", "allow 192.0.2.1", "!192.0.2.1"]
)
def test_a_marked_entry_is_not_skipped_as_a_title(first):
    assert refusal(f"{first}\n198.51.100.1\n198.51.100.3\n").span.line == 1
