"""Entries inside other tools' statements. A, B, C and X stand for entries, as in test_shapes."""

import pytest

from tests.lists.support import prefixes, read, refusal
from tests.lists.test_shapes import spelled
from xdpp.common.diagnostics import Code

SCRIPTS = [
    '/ip firewall address-list\nadd list=bad address=A comment="not X"\nadd address=\\\n'
    "  B list=bad\n"
    "add address=X disabled=yes list=bad\n/ipv6 firewall address-list\nadd address=C list=bad6",
    ':log info "go"\n/ip firewall address-list remove [find list=bad]\n'
    ":do { add address=A list=bad } on-error={}\n:do { add address=B list=bad } on-error={}\n"
    ":do { add address=C list=bad } on-error={}",
    "table inet f {\n set v4 {\n  type ipv4_addr\n  flags interval\n"
    '  elements = { 192.0.2.8-192.0.2.15 timeout 1h expires 3m,\n   B comment "X" }\n }\n'
    " set v6 { type ipv6_addr; elements = { C } }\n"
    " chain in {\n  type filter hook input priority 0; policy accept;\n  ip saddr @v4 drop\n }\n}",
    "define bad = {\n A,\n B, # X\n C,\n}",
    "nft add element inet f bad '{ A, B }'\nnft add element inet f bad6 { C }",
    "ip saddr { A, B } tcp dport { 22, 80 } drop\nip6 saddr C counter drop",
    "deny A; deny B; # X\ndeny C; was X\nallow all;",
    "location / {\n  deny A;\n  deny B; deny C;\n}",
    "geo $bad {\n default 0;\n A 1;\n B 1;\n C 1;\n}",
    "<RequireAll>\n Require all granted\n Require not ip A B\n Require not ip C\n</RequireAll>",
    "Order allow,deny\nAllow from all\nDeny from A, B\nDeny from C",
    "ALL: 192.0.2.8/255.255.255.248, B\nsshd:[2001:db8::]/32",
    "in.ftpd: A, B\nin.ftpd: [2001:db8::]/32",
    "ALL:A:DENY\nALL : B C : deny",
    "*filter\n:INPUT ACCEPT [0:0]\n:FORWARD ACCEPT [0:0]\n:OUTPUT ACCEPT [0:0]\n"
    "-A INPUT -i lo -j ACCEPT\n"
    '-A INPUT -s A -d X -j DROP\n-A INPUT -s B -m comment --comment "allow X" -j REJECT\n'
    "[3:180] -A INPUT -s C -j DROP\nCOMMIT",
    "#!/bin/sh\nset -e\n/sbin/iptables -I INPUT -s A,B -j DROP && ip6tables -I INPUT --source=C "
    "-j DROP\nexit 0",
    "iptables -A OUTPUT -d A -j DROP\niptables -A OUTPUT -d B -j DROP\n"
    "ip6tables -A OUTPUT -d C -j DROP",
    "ufw deny from A to 203.0.113.200\nsudo ufw insert 1 deny from B to any port 22\n"
    "ufw deny from C\nufw reload",
    'firewall-cmd --add-rich-rule=\'rule family="ipv4" source address="A" drop\'\n'
    "firewall-cmd --add-rich-rule='rule source address=B drop'\n"
    "firewall-cmd --add-rich-rule=\"rule source address='C' drop\"",
    'netsh advfirewall firewall add rule name="No X" action=block remoteip=A,B,C',
    "ip route add blackhole A\nip route add unreachable B\nip -6 route add blackhole C",
    "route add -net 192.0.2.8 netmask 255.255.255.248 gw X\nroute add B X\nip route add C via ::1",
    "ip route 192.0.2.8 255.255.255.248 X\nip route B 255.255.255.255 X\nipv6 route C ::1",
    "!\nno ip prefix-list bad\nip prefix-list bad description not X\n"
    "ip prefix-list bad seq 5 deny A le 32\n"
    "ip prefix-list bad seq 10 deny B\n!\nipv6 prefix-list bad seq 5 deny C\nend",
    "ip access-list extended bad\n remark X\n 10 deny ip 192.0.2.8 0.0.0.7 any\n"
    " 20 deny tcp host B host X eq 22\n 30 deny ipv6 C any\n 40 permit ip any any",
    "policy-options {\nreplace:\n /* not\n  X;\n */\n prefix-list bad {\n  A;\n  B;\n"
    "  inactive: X;\n  C;\n }\n}",
    "set policy-options prefix-list bad A\nset policy-options prefix-list bad B\n"
    "set policy-options prefix-list bad C",
    "define BAD = [\n  A+,\n  B/32,\n  C{32,48}\n];",
    "protocol static {\n ipv4;\n route A blackhole;\n route B/32 blackhole;\n"
    " route C blackhole;\n}",
    "table <bad> persist { A, \\\n B C }\nblock in quick from <bad> to any\npass out all",
    'acl "bad" { A; B; // X\n C; };',
    "object-group network bad\n network-object 192.0.2.8 255.255.255.248\n"
    " network-object host B\n network-object C",
    "set_real_ip_from A;\nset_real_ip_from B;\nset_real_ip_from C;\nreal_ip_header Client;",
    "['A', 'B', 'C']",
    "acl bad src A B\nacl bad src C",
    "Name: bad\nType: hash:net\nRevision: 7\nHeader: family inet hashsize 1024\n"
    "Size in memory: 504\n"
    "References: 0\nNumber of entries: 2\nMembers:\nA timeout 5\nB timeout 9\n\n"
    "Name: bad6\nType: hash:net\nMembers:\nC",
    "blocked:\n  - A\n  - 'B'\n  - \"C\"",
    "ban(ip=A)\nban(ip=B)\nban(ip=C)",
    "unwanted A; unwanted B;\nunwanted C;",
    "ip prefix-list one permit A\nip prefix-list two permit B/32\nipv6 prefix-list six permit C",
    'acl bad {\n "192.0.2.8"/29;\n "B";\n "2001:db8::"/32;\n}',
    "deny A; satisfy any; deny B;\ndeny C;",
    "iptables -A I -s A,B -j DROP\nif true; then ip6tables -A I -s C -j DROP; fi",
    'for ip in A B C; do\n  ipset add bad "$ip"\ndone',
    'export BAD="A B C"',
    "New-NetFirewallRule -Action Block -RemoteAddress A,B,C",
    "acl bad src A B C\nhttp-request deny if bad",
    "deny from A B C\nErrorDocument 403 /no.html",
]


@pytest.mark.parametrize("content", SCRIPTS, ids=lambda content: content[:30])
@pytest.mark.parametrize("ending", ["\n", " \r\n\r\n"])
def test_scripts(content, ending):
    content = content.replace("\n", ending).replace("\\" + ending, "\\\n")
    assert prefixes(spelled(content)) == spelled("A B C")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("deny A;", "A"),
        ("create s bitmap:ip range 203.0.113.0-203.0.113.255\nadd s B", "B"),
        ("Name: s\nType: bitmap:ip\nHeader: range 203.0.113.0-203.0.113.255\nMembers:\nB", "B"),
        ("iptables -A INPUT -s B -j DROP", "B"),
        ("ALL: 192.0.2. 10.1.", "10.1.0.0/16 192.0.2.0/24"),
        (
            "Name: s\nType: hash:ip\nHeader: family inet netmask 24\nMembers:\n192.0.2.0",
            "192.0.2.0/24",
        ),
        ("deny 192.0.2.8 to 192.0.2.15\ndeny B", "A B"),
        ("deny 192.0.2.8 192.0.2.15\ndeny 10.0.0.0 10.0.0.255", "10.0.0.0/24 A"),
    ],
)
def test_short_scripts(content, expected):
    assert prefixes(spelled(content)) == spelled(expected)


@pytest.mark.parametrize(
    ("content", "line", "clause", "picked"),
    [
        ("deny A; allow X; deny B;", 1, 'where "action" == "deny"', ("action", "deny")),
        ("deny A;\n" * 30_000 + "allow X;\ndeny B;", 30_001, '"action" == "deny"', (1, "deny")),
        (
            "-A I -s A -j DROP\n-A I -s B -j DROP\n-A I -s X -j ACCEPT",
            3,
            '== "DROP"',
            ("-j", "DROP"),
        ),
        ("Require not ip A B\nRequire ip X", 2, '== "Require not"', ("action", "deny")),
        ("ip saddr { A, B } drop\nip saddr {\n X } accept", 3, '== "drop"', ("action", "drop")),
        ("ALL: A B : deny\nsshd: X : allow", 2, '== "deny"', ("action", "deny")),
        ("deny:\n- A\n- B\nallow:\n- X", 5, '== "deny"', ("action", "deny")),
        ("A deny\n" * 30_000 + "B deny\nX allow", 30_002, 'where 2 == "deny"', (2, "deny")),
        ("ip,do\n" + "A,drop\n" * 300 + "B,drop\nX,Accept", 303, '"do" == "drop"', ("do", "drop")),
        (
            "add list=a address=A\nadd list=a address=B\nadd list=b address=X",
            3,
            '"set" == "a"',
            ("list", "a"),
        ),
        ("deny A; deny B; satisfy any; allow X;", 1, '== "deny"', ("action", "deny")),
        ("add bad A\nadd bad B\nadd whitelist C", 3, '"label" == "bad"', ("label", "bad")),
        ("acl bad src A B\nacl whitelist src X", 2, '"label" == "bad"', ("label", "bad")),
        ("IPDeny=A\nIPDeny=B\nIPAllow=X", 3, '"label" == "IPDeny"', ("label", "IPDeny")),
        ("ban_ip A\nban_ip B\nunban_ip X", 3, '1 == "ban_ip"', (1, "ban_ip")),
        ("ip,allowed\nA,false\nB,false\nX,true", 4, '== "false"', ("allowed", "false")),
        ("acl bad { A; B; }; acl good { X; };", 1, '"set" == "bad"', ("set", "bad")),
        (
            "-A I -s A -j DROP\n-A I -s B -j DROP\n-A O -d X -j DROP",
            3,
            '"side"',
            ("side", "source"),
        ),
        ("geo $bad {\nA 1;\nB 1;\nX 0;\n}", 4, 'where 2 == "1"', (2, "1")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_two_kinds_are_refused_until_one_is_picked(content, line, clause, picked):
    found = refusal(spelled(content), lenient=True)
    assert (found.code, found.span.line) == (Code.AMBIGUOUS_LIST, line)
    assert clause in found.hint
    assert prefixes(spelled(content), where=[(picked[0], "==", picked[1])]) == spelled("A B")


def test_the_words_after_a_long_block_still_count():
    content = spelled("ip saddr { X } accept\nip saddr {\n" + "A,\n" * 5000 + "} drop")
    assert refusal(content).code is Code.AMBIGUOUS_LIST
    assert read(content, where=[("action", "==", "drop")])[0].entries == 5000
    assert read(content.partition("\n")[2])[0].entries == 5000


@pytest.mark.parametrize(
    "content",
    [
        "acl bad {\n A;\n ! 192.0.2.9;\n};",
        "table <bad> { A, !192.0.2.9 }",
        "ALL: A EXCEPT 192.0.2.9",
        "iptables -A INPUT ! -s A -j DROP",
        "ip saddr != { A, B } drop",
        "deny A unless B",
        "deny 192.0.2.0 24\ndeny 10.0.0.0 8",
    ],
)
def test_exceptions_and_puzzles_are_refused(content):
    assert refusal(spelled(content), lenient=True).code is Code.AMBIGUOUS_LIST


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("deny A;\ndeny example.org;\ndeny B;", 2),
        ("deny nonsense;\ndeny A;\ndeny B;", 1),
        ("deny A;\ndeny B;\nToo many requests", 3),
        ("deny A;\ndeny B;\nde", 3),
        ("deny A;\ndeny 192.0.2.300;\ndeny B;", 2),
        ("Require ip A B 10.1", 1),
        ("add s A\nadd t example.org\nadd s B", 2),
        ("ALL: A, .example.org, B", 1),
        ("add list=a address=A\nadd list=a address=example.org\nadd list=a address=B", 2),
        ("set s {\n elements = { A,\n nonsense,\n B }\n}", 3),
        ("set s {\n elements = { A, B,\n X . 80 }\n}", 3),
        ("iptables -I I -s A -j DROP\niptables -D I -s X -j DROP\niptables -I I -s B -j DROP", 2),
    ],
)
def test_a_broken_statement_is_blamed_or_skipped(content, line):
    found = refusal(spelled(content))
    assert (found.code, found.span.line) == (Code.BAD_LIST_ENTRY, line)
    assert prefixes(spelled(content), lenient=True) == spelled("A B")


@pytest.mark.parametrize("content", ["set s {\n elements = { A,\n B", "deny A;\n/* deny B;"])
def test_a_cut_off_block_is_refused(content):
    assert "cut off" in refusal(spelled(content), lenient=True).message


@pytest.mark.parametrize(
    "content",
    [
        "create s hash:ip",
        "create s bitmap:ip range 192.0.2.0-192.0.2.255",
        "create s hash:net family inet\ncreate t hash:net family inet6\n",
        "Name: s\nType: hash:ip\nRevision: 5\nNumber of entries: 0\nMembers:\n",
        "table inet f {\n set s {\n  type ipv4_addr\n }\n}",
        '{"nftables": [{"set": {"name": "s", "type": "ipv4_addr"}}]}',
        "! Title: none today\n!\n! 192.0.2.1 has left\n",
    ],
)
def test_an_empty_set_is_an_empty_list(content):
    found, [warning] = read(content)
    assert (found.entries, warning.code) == (0, Code.ONLY_COMMENTS)
    assert refusal(content, minimum=1).code is Code.SHORT_LIST
