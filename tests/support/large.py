"""The text of policies that are large in one way each."""

from random import Random


def many_rules(count=3000):
    random = Random(count)

    def rule(number):
        net = f"198.{random.randint(18, 19)}.{random.randrange(256)}.0/24"
        net = net if number % 3 else f"2001:db8:{random.getrandbits(16):x}::/48"
        port = random.randrange(60000)
        ports = f"{random.choice(['tcp', 'udp'])} and dport in {port}-{port + random.randrange(99)}"
        action = random.choice(["drop", "pass", "count"])
        return f"rule r{number}: {action} if src in {net} and {ports}\n"

    return "".join(map(rule, range(count)))


def many_rules_in_code(count=1000):
    """No table could rule out any of them."""
    rules = enumerate(many_rules(count).splitlines())
    return "".join(f"{rule} or tcp.mss == {number}\n" for number, rule in rules)


def many_effects(count=1000):
    """A port each, with every kind of test and effect that a table cannot hold."""
    kinds = [
        "drop if udp and dport == {n} over {small}/s",
        "drop if dport == {n} over {n}kbit/s burst {n}kbyte per src track 8",
        "pass if tcp and dport == {n} under {small}/m per dst, sport track 8 log",
        "count if dport in {n}-{later} log",
        'drop if dport == {n} and payload at {small} == "p{n}"',
        "pass if dport == {n} and established",
        "pass if sport == {n} and reply",
        "drop if dport == {n} and src in bans",
        "ban bans for {small}s if dport == {n} and syn",
        "admit bans for 1m if dport in {n}-{later} over {small} ports in 9s per src/24/48 track 8",
        "drop if tcp and dport == {n}",
    ]
    rules = (
        f"rule e{n}: {kinds[n % len(kinds)].format(n=n, later=n + 20, small=1 + n % 3)}\n"
        for n in range(1, count + 1)
    )
    return "dynamic set bans\n" + "".join(rules)


def signatures(count=200):
    """They differ only in the payload."""
    line = 'rule s{0}: drop if udp and dport == 53 and payload at {1} == "name{0}"\n'
    return "".join(line.format(n, 12 + n % 2) for n in range(count))


def five_tuples(count=40):
    return "".join(
        f"rule r{n}: drop if src in 198.18.{n}.0/24 and dst in 198.19.{n}.0/24"
        f" and {'tcp' if n % 2 else 'udp'} and sport > {n} and dport == {n}\n"
        for n in range(count)
    )


def one_huge_condition(terms=2500):
    return "rule huge: drop if " + " or ".join(
        f"(sport == {n} and dport == {n + 7})" for n in range(terms)
    )


def many_sets(count=80):
    def members(number):
        return ", ".join(
            f"198.18.{number}.{3 * n}, 2001:db8:{number}:{3 * n}::/64" for n in range(20)
        )

    return "".join(f"rule r{n}: drop if src in {{ {members(n)} }}\n" for n in range(count))


def deep_nesting(depth=64):
    condition = "tcp"
    for level in range(depth):
        condition = f"dport == {level} or ttl > {level} and not ({condition})"
    return f"rule deep: drop if {condition}"


def many_meters(count=200):
    keys = ["", "per src track 100", "per src, dport track 100"]
    return "".join(
        f"rule m{n}: drop if dport == {n} over 2/s {keys[n % 3]} log\n" for n in range(count)
    )


def everything_in_one_chunk():
    """The deepest stack: each costly feature, below a call from the main function."""
    filler = "".join(f"rule f{n}: count if ttl == {n}\n" for n in range(50))
    huge = one_huge_condition(600).partition(" if ")[2]
    keys = "per src/32/128, dst/32/128, sport, dport track 100"
    return f"""{filler}
        dynamic set bans size 3
        let costly = established and src in bans or tcp.mss < 9 or payload at 3 == "0123456789"
        rule nested: count if costly or {huge}
        rule cookie: syncookie if costly and syn over 1/s {keys} log
        rule ban: ban bans for 1s if not costly over 1kbit/s {keys} log
        rule scan: admit bans for 1s over 255 ports in 1s per src/32/128 track 100 log
    """


def tables_in_one_chunk():
    """The same depth of calls, to classifiers of many fields and to a lookup for several sets."""
    fields = ["sport", "dport", "ttl", "length", "icmp.type", "icmp6.type", "dscp", "proto"]
    lines = [
        f"rule t{n}: {'count' if n % 16 < 8 else 'drop'} if {fields[n % 8]} == {n // 8}"
        f" and src in {{ 198.18.{n % 251}.0/24, 2001:db8:{n}::/48 }} and not dst == 2001:db8::{n}"
        for n in range(480)
    ]
    sets = many_sets(3).replace("}\n", "} log\n")
    return "\n".join([*lines, sets, everything_in_one_chunk()])


def small_sets():
    """Heaps whose last level is nearly empty, or just full."""
    line = "dynamic set s{0} size {0}\nrule r{0}: ban s{0} for 1s if ttl == {0} or dst in s{0}\n"
    return "".join(map(line.format, (1, 2, 3, 4, 5, 7, 8, 15, 16, 255)))


def many_dynamic_sets(count=100):
    lines = (
        f"dynamic set d{n} size {(20, 3000)[n % 7 == 0]}\n"
        f"rule in{n}: drop if dport == {n} and src in d{n}\n"
        f"rule add{n}: ban d{n} for {n + 1}s if dport == {1000 + n}\n"
        for n in range(count)
    )
    return "".join(lines)


STATELESS = {
    each.__name__: each
    for each in (many_rules, many_rules_in_code, one_huge_condition, many_sets, deep_nesting)
}


def every_feature():
    """The headers share one namespace, and their calls one stack."""
    sets = "".join(f"dynamic set d{n}\nrule d{n}: drop if src in d{n}\n" for n in range(16))
    deep = " or ".join(f"(reply and dport == {n} and ttl == {n % 200})" for n in range(1, 400))
    return f"""{sets}{five_tuples()}
set pool = {{ 203.0.113.11 }}
rule deep:   pass if {deep}
rule mss:    drop if tcp.mss < 500 and not established and not reply log
rule text:   drop if payload contains "text" nocase and vlan == 7 and tcp.window < 9
rule scan:   ban d0 for 1m if syn over 5 ports in 1s per src
rule proxy:  synproxy if tcp and dport == 80 over 5/s per src, dst, dport
rule cookie: syncookie if tcp and dport == 443
rule spread: balance pool if dport == 81 and not reply
rule steer:  steer cpus {{ 0 }} if dport == 82
"""


def many_searches(count=300):
    """Every kind of pass, inside a walk."""
    texts = ["x", "xy", "agent-{}", "agent-{}-of-a-longer-name"]
    return "".join(
        f"rule s{n}: drop if dport == {n} and vlan != 3 and tcp.window != 9 and src != dst"
        f' and payload contains "{texts[n % 4].format(n)}"{" within 900" * (n % 3 == 0)} log\n'
        for n in range(count)
    )
