"""Exports that hold more than addresses. A, B, C and X stand for entries, as in test_shapes."""

import json

import pytest

from tests.lists.support import prefixes, read, refusal, request, stream
from tests.lists.test_shapes import spelled
from tests.support.files import DATA
from xdpp.common.diagnostics import Code, Reporter
from xdpp.lists.json_tree import SLICE
from xdpp.lists.reader import locate, read_entries
from xdpp.model.prefix import parse_address

C_FIRST, C_LAST = 0x20010DB8 << 96, (0x20010DB9 << 96) - 1


@pytest.mark.parametrize(
    "content",
    [
        "id,value,do\n1,Country:ZZ,ban\n2,Range:A,ban\n3,Ip:B,ban\n4,AS:64496,ban\n5,range:C,ban",
        "Indicator type,Indicator\n"
        + "domain,example.org\n" * 500
        + "CIDR,A\nIPv4,B\nURL,http://X/\nIPv6,C",
        "uuid,type,value\n1,md5,d41d8cd9\n2,ip-src,A\n3,ip-dst|port,B|80\n"
        "4,domain|ip,example.org|C\n5,text,X",
        "type,value,age\n,,days\nip,A,1\nip,B,2\nip,C,3",
        "domain example.org\nip A\nip B\nip C",
        "#fields\tindicator\tindicator_type\nA\tIntel::SUBNET\nexample.org\tIntel::DOMAIN\n"
        "B\tIntel::ADDR\nC\tIntel::SUBNET",
        '[{"type": "ip-src", "value": "A", "by": "X"}, {"type": "ip-dst|port", "value": "B|80"},'
        ' {"type": "version", "value": "1.2.3.4"}, {"indicator": "C", "type": "IPv6"}]',
        '{"objects": [{"type": "indicator", '
        "\"pattern\": \"[ipv4-addr:value = 'A' OR ipv4-addr:value = 'B']\"},"
        ' {"type": "indicator", "pattern": "[url:value = \'http://X/\']"}, '
        '{"type": "ipv6-addr", "value": "C"}]}',
        '{"set": {"name": "s", "elem": [{"prefix": {"addr": "192.0.2.8", "len": 29}},'
        ' {"elem": {"val": "B", "timeout": 60}}, "C"]}}',
        '{"elem": [{"range": ["192.0.2.8", "192.0.2.10"]}, {"range": ["192.0.2.11", '
        '"192.0.2.15"]}, "B", "C"]}',
        f'"3221225992","3221225999","ZZ"\n"3405803853","3405803853","ZZ"\n'
        f'"{C_FIRST}","{C_LAST}","ZZ"',
        f"cc;ip_from;ip_to\nZZ;3221225992;3221225994\nZZ;3221225995;3221225999\n"
        f"ZZ;3405803853;3405803853\nZZ;{C_FIRST};{C_LAST}",
        '[{"ip_from": 3221225992, "ip_to": "3221225999"}, {"start": 1700000000, '
        '"end": 1700003599}, "B", "C"]',
        '{"error": null, "errors": [], "status": 200, "your_ip": "X", "data": ["A", "B", "C"]}',
        '{"title": "Hosts that sent too many requests", "data": ["A", "B", "C"]}',
        '{"ip": "A", "status": 403}\n{"ip": "B", "error": "no such user"}\n{"ip": "C"}',
        "! Title: hosts\n!\n! Expires: 1 day\n!Licence: free\n! X has left\nA\n! X\nB ! a note\nC",
        "[2001:db8::]-[2001:db8:ffff:ffff:ffff:ffff:ffff:ffff]\nA\nB",
        "[2001:db8::-2001:db8:ffff:ffff:ffff:ffff:ffff:ffff]\nA\nB",
        "[2001:db8::]/32\nA\nB",
        "[C]\nA\nB",
        "20260101-20260131\nA\nB\nC",
        f"3221225992-3221225999\n3405803853 - 3405803853\n{C_FIRST}-{C_LAST}",
        f"cc,range\nZZ,3221225992-3221225999\nZZ,3405803853-3405803853\nZZ,{C_FIRST}-{C_LAST}",
        '[{"start": 3221225992, "end": 3221225999}, {"range": "3405803853-3405803853"},'
        f' {{"start": {C_FIRST}, "end": {C_LAST}}}]',
        "type,value\nrange,3221225992-3221225999\nip,B\ndomain,1.2.3.4.example.org\nip,C",
        '[{"type": "security", "value": "A"}, {"type": "mail", "value": "B"}, "C"]',
        '[{"ip": "A", "comment": "X"}, "B", "C"]',
        '{"stats": {"errors": 120, "retry_after": 0}, "ips": ["A", "B", "C"]}',
        '{"title": "Hosts over quota", "net": "A", "host": "B", "v6": "C"}',
        '{"pass_through": ["A"], "ok": ["B"], "hooks": ["C"]}',
        "2|r|20260101|3|0|0|+0100\nr|*|ipv4|*|2|summary\nr|*|ipv6|*|1|summary\nstray line\n"
        "r|ZZ|ipv4|192.0.2.8|8|0|a\nr|ZZ|ipv4|B|1|0|a\nr|ZZ|ipv6|2001:db8::|32|0|a",
    ],
    ids=lambda content: content[:30],
)
def test_exports(content):
    assert prefixes(spelled(content)) == spelled("A B C")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("(C)\nA\nB", 1),
        ("3221225992-3221225999\nB\nC", 1),
        ("<2001:db8::1> a scanner\nA\nB", 1),
        ("1,(X),x\n2,A,y\n3,B,z", 1),
        ("n/a,3221225999\n3325256704,3325256959\n3405803852,3405803855", 1),
        ("type,value\nip,A\nip,example.org", 3),
        ('[{"type": "ip", "value": "A"},\n{"type": "ip", "value": "example.org"}]', 2),
        ("ip_from,ip_to\n" + "3221225992,3221225999\n" * 300 + "3221225999,3221225992", 302),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_meant_as_an_entry_is_not_skipped(content, line):
    found = refusal(spelled(content))
    assert (found.code, found.span.line) == (Code.BAD_LIST_ENTRY, line)


@pytest.mark.parametrize(
    "content",
    [
        '{"error": "slow down", "ip": "X"}',
        '[{"errors": [{"detail": "no", "source": {"ip": "X"}}]}]',
        '{"success": false, "data": {"ip": "X"}}',
        '{"status": "fail", "query": "X"}',
        '{"meta": {"code": 429}, "client": "X"}',
        '{"message": "Forbidden", "ip": "X"}',
        '{"your_ip": "X"}',
        '{"detail": "Blocked", "client_ip": "X"}',
        '{"message": "Zugriff verweigert", "request": {"ip": "X"}, "docs": ["/help"]}',
        '{"errors": ["no"], "ip": "X"}',
        '{"error": 1, "ip": "X"}',
        '{"reason": "daily limit reached", "remote_addr": "X"}',
        '{"response": {"success": false, "ips": ["X"]}}',
        '{"window": {"start": 1700000000, "end": 1700003599}, "ips": []}',
        "start_time,end_time\n1700000000,1700003599\n1700003600,1700007199",
        "X is blocked",
        '{"msg": "Too many requests", "data": {"ip": "X"}}',
        "{'error': 'slow down', 'ip': 'X'}",
        "Access denied. Your IP is:\nX",
        "error,ip\nslow down,X",
        "Error: X is over its quota\nError: X must wait",
        "Block of X: too many requests",
        "1700000000,1700000050\n1700000101,1700000150",
        "start,end\n1024,2047\n4096,8191",
    ],
)
def test_no_address_is_read_out_of_an_error(content):
    assert refusal(spelled(content), lenient=True).code is Code.EMPTY_LIST


@pytest.mark.parametrize(
    ("content", "named", "clause"),
    [
        ('[{"ip": "B", "range": "203.0.113.0/24"}]', ("`ip`", "`range`"), {"field": "ip"}),
        ('{"new": [{"ip": "B"}], "deleted": [{"ip": "X"}]}', ('`field "new"`',), {"field": "new"}),
        ('{"ip": "::ffff:B", "net": "203.0.113.0/24", "v": "B"}', ("`ip`",), {"field": "v"}),
        (
            '{"bans": [{"value": "B"}], "source": {"range": "203.0.113.0/24"}}',
            ("`value`", "`range`"),
            {"field": "bans"},
        ),
        ('{"cidr": "B", "except": ["X"]}', ('`field "cidr"`',), {"field": "cidr"}),
        ('{"client_ip": "X", "data": ["B"]}', ('`field "data"`',), {"field": "data"}),
        (
            '[{"ip": "B", "allow": false}, {"ip": "X", "allow": true}]',
            ('`where "allow" == "false"`',),
            {"where": [("allow", "==", "false")]},
        ),
        ('{"ip": "B", "as": {"route": "203.0.113.0/24"}}', ("`ip`", "`route`"), {"field": "ip"}),
        (
            '{"allowedIps": ["X"], "ip_blocklist": ["B"]}',
            ('`field "ip_blocklist"`',),
            {"field": "ip_blocklist"},
        ),
        (
            '[{"mode": "block", "on": {"ip": "B"}}, {"on": {"ip": "X"}, "mode": "whitelist"}]',
            ('`where "mode" == "block"`',),
            {"where": [("mode", "==", "block")]},
        ),
        (
            '[{"set": {"name": "a", "elem": ["B"]}}, {"set": {"name": "b", "elem": ["X"]}}]',
            ("several sets",),
            {"where": [("name", "==", "a")]},
        ),
    ],
)
def test_json_that_reads_two_ways(content, named, clause):
    found = refusal(spelled(content), lenient=True)
    assert found.code is Code.AMBIGUOUS_LIST
    assert all(text in str(found) for text in named)
    assert prefixes(spelled(content), **clause) == spelled("B")


def test_a_lone_record_is_an_entry_unless_it_has_a_message():
    assert prefixes(spelled('{"ip": "B", "reason": "ssh guessing"}')) == spelled("B")
    assert prefixes(spelled('{"message": "ok", "data": {"ip": "B"}}')) == spelled("B")
    logged = spelled('{"ip": "B", "message": "Failed password"}')
    assert "`field`" in refusal(logged).message
    assert prefixes(logged, field="ip") == spelled("B")
    assert prefixes(spelled("Your blocklist\nB")) == spelled("B")


@pytest.mark.parametrize(
    "content",
    [
        '{"map": {"elem": [["B", {"drop": null}], ["X", {"accept": null}]]}}',
        '{"expr": [{"match": {"op": "!=", "right": "B"}}, {"drop": null}]}',
        "- action: deny\n  cidr: A\n- action: allow\n  cidr: X",
    ],
)
def test_senses_that_no_clause_can_pick_are_refused(content):
    assert refusal(spelled(content), lenient=True).code is Code.AMBIGUOUS_LIST


@pytest.mark.parametrize("header", ["", "ip_start_num,ip_end_num,cc\n"])
def test_one_range_of_integers(header):
    assert prefixes(f"{header}3221225992,3221225999,ZZ") == spelled("A")


def test_a_pair_among_ranges_is_not_two_addresses():
    assert refusal('{"ranges": [["192.0.2.9", "192.0.2.14"]]}').code is Code.AMBIGUOUS_LIST


def test_long_json_is_read_in_slices():
    rows = [{"ip": f"10.0.{n // 256}.{n % 256}", "n": n % 2} for n in range(3 * SLICE)]
    content = json.dumps({"me": "192.0.2.1", "deny": rows, "late": 1})
    assert read(content, field="deny")[0].entries == len(rows)
    assert read(content, where=[("n", "==", 1)], field="ip")[0].entries == len(rows) // 2
    assert read(content, where=[("late", "==", 1)])[0].entries == len(rows) + 1


def test_a_dot_may_set_off_thousands():
    content, many = spelled("ip;hits\nA;1.200\nB;950\nX;0"), [("hits", ">=", 100)]
    found = refusal(content, where=many, lenient=True)
    assert (found.code, found.span.line) == (Code.AMBIGUOUS_LIST, 2)
    assert "`1.200`" in found.message
    assert prefixes(content, where=[("hits", ">=", 1)]) == spelled("A B")  # either way
    assert prefixes(content + ".125", where=many) == spelled("B")
    as_json = spelled('[{"ip": "A", "hits": 1.200}, {"ip": "B", "hits": 950}]')
    assert prefixes(as_json, where=many) == spelled("B")


@pytest.mark.parametrize(
    ("written", "ipv4"),
    [
        ("::ffff:B", ["B/32"]),
        ("::FFFF:c000:208/125", ["A"]),
        ("::ffff:192.0.2.8-::ffff:192.0.2.15", ["A"]),
        ("::ffff:0:0/96", []),
        ("::/8", []),
    ],
)
def test_a_mapped_entry_also_stands_for_ipv4(written, ipv4):
    content = spelled(written)
    found = read(content)[0]
    assert [str(p) for p in found.addresses.prefixes()][:-1] == list(map(spelled, ipv4))
    assert found.entries == 1
    assert set(read_entries(stream(content), request(), Reporter())) == set(
        found.addresses.prefixes()
    )


def test_a_mapped_entry_is_located():
    content = stream(spelled("A\n::ffff:B"))
    assert locate(content, request(), *parse_address(spelled("B"))).line == 2


@pytest.mark.parametrize(
    "wide",
    ["0.0.0.0/0", "::/0", "2000::/3", "128.0.0.0/1", "0.0.0.0/2\n128.0.0.0/2", "1.0.0.0-200.0.0.0"],
)
def test_a_list_that_covers_much_of_the_internet_is_a_hazard(wide):
    [warning] = read(spelled(f"B\n{wide}"))[1]
    assert warning.code is Code.BROAD_LIST
    assert warning.span.line_text in wide


def test_bogons_and_many_small_entries_are_no_hazard():
    bogons = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 224.0.0.0/3 ::/3 3000::/4 4000::/2 8000::/1"
    assert read(bogons.replace(" ", "\n"))[1] == ()
    assert read("\n".join(f"{n}.0.0.0/9" for n in range(256)))[1] == ()


@pytest.mark.skipif(not (DATA / "feeds").is_dir(), reason="needs the shared data")
def test_the_shared_feeds():
    refused = {
        "allow-and-deny.json": 'field "deny"',
        "late-allow.conf": '"action" == "deny"',
        "decisions.json": "`range`",
        "error-body.json": "server's error",
        "thousands.csv": "`1.200`",
    }
    for path in (DATA / "feeds").iterdir():
        clause = {"where": [("hits", ">=", 100)]} if path.name == "thousands.csv" else {}
        if path.name in refused:
            assert refused[path.name] in str(refusal(path.read_bytes(), **clause))
        else:
            found = [each for each in prefixes(path.read_bytes()).split() if ":" not in each]
            assert found == ([] if "empty" in path.name else spelled("A 198.51.100.0/24 B").split())
