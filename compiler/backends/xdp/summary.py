"""What the back end chose, and the memory that it takes."""

from typing import Any

from xdpp.common.wording import first_names
from xdpp.compiler.backends.xdp.emit import XdpSource
from xdpp.model.conditions import In, walk
from xdpp.model.units import format_bytes

_COUNTER_BYTES = 40
_RING_BYTES = 2**20
_POOL_BYTES, _CONNECTIONS_BYTES = 82_674, 2**24
_MOST_LISTED = 12
_POSITIONS = {"OFFSETS", "QUOTE", "TRANSPORT"}  # no fields of the language


def summarize(source: XdpSource) -> dict[str, Any]:
    unit, policy = source.unit, source.program.policy
    live = {rule.name for each in source.filters for rule in (*each.in_tables, *each.in_code)}
    memory = {
        "tables": unit.table_bytes,
        "meters": unit.region_words * 8,
        "dynamic_sets": sum(each.size_in_bytes for each in source.sets.all),
        **({"backends": _POOL_BYTES * len(pools)} if (pools := unit.targets.pools) else {}),
        **({"connections": _CONNECTIONS_BYTES} if pools else {}),
        **({"exchanges": source.exchanges.size} if source.exchanges else {}),
        "events": _RING_BYTES if "events" in unit.headers else 0,
    }
    return {
        "rules": {
            each.family.keyword: len(each.in_tables) + len(each.in_code) for each in source.filters
        },
        "removed_rules": [rule.name for rule in policy.rules if rule.name not in live],
        "fields": sorted(field.lower() for field in unit.fields - _POSITIONS),
        "shared_tests": len(unit.shared),
        "classifiers": [
            {
                "family": each.family.keyword,
                "rules": len(named.classifier.rules),
                "fields": [field.name for field in named.classifier.fields],
                "bytes": named.classifier.size,
            }
            for each in source.filters
            for named in each.classifiers
        ],
        "in_code": {
            each.family.keyword: [rule.name for rule in each.in_code]
            for each in source.filters
            if each.classifiers
        },
        "sets": _sets(source),
        "memory": {**memory, "total": sum(memory.values())},
        "counter_bytes_per_cpu": _COUNTER_BYTES * len(policy.counter_names),
    }


def format_summary(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Headings and their lines."""
    counts = summary["rules"]
    rows = [("rules", f"{counts['ipv4']:,} run for IPv4 and {counts['ipv6']:,} for IPv6")]
    if removed := summary["removed_rules"]:
        rows.append(("removed", f"{first_names(removed, _MOST_LISTED)}, which cannot fire"))
    rows.append(("reads", ", ".join(["proto", "length", *summary["fields"]])))
    if shared := summary["shared_tests"]:
        tests = "1 test runs" if shared == 1 else f"{shared} tests run"
        rows.append(("shared", f"{tests} at most once a packet"))
    for each in summary["classifiers"]:
        holds = f"{each['rules']:,} IP{each['family'][2:]} rules by {', '.join(each['fields'])}"
        rows.append(("lookup", f"{holds}, {format_bytes(each['bytes'])}"))
    for family, names in summary["in_code"].items():
        some = first_names(names, _MOST_LISTED)
        rows.append(("code", f"the other IP{family[2:]} rules run one by one: {some}"))
    sets = sorted(summary["sets"], key=lambda each: -each["bytes"])
    for each in sets[:_MOST_LISTED]:
        size = f", {format_bytes(each['bytes'])}" if each["bytes"] else ""
        rows.append(("set", f"{each['name']}: {each['holds']} as {each['structure']}{size}"))
    if len(sets) > _MOST_LISTED:
        rows.append(("set", f"and {len(sets) - _MOST_LISTED:,} smaller ones"))
    memory = dict(summary["memory"])
    total = memory.pop("total")
    parts = [f"{k.replace('_', ' ')} {format_bytes(size)}" for k, size in memory.items() if size]
    counters = f"{format_bytes(summary['counter_bytes_per_cpu'])} of counters for each CPU"
    detail = f" ({', '.join(parts)})" if parts else ""
    return [*rows, ("memory", f"{format_bytes(total)}{detail}, and {counters}")]


def _sets(source: XdpSource) -> list[dict[str, Any]]:
    def row(name: str, holds: str, structure: str, size: int) -> dict[str, Any]:
        return {"name": name, "holds": holds, "structure": structure, "bytes": size}

    def ranges(count: int, family: int | None) -> str:
        return f"{count:,}{f' IPv{family}' if family else ''} range{'s' * (count != 1)}"

    rows = []
    for (family, values), (_, title, table, *_) in source.unit.tables.items():
        rows.append(row(title, ranges(values.span_count, family), table.description, table.size))
    tabled = {values for _, values in source.unit.tables}
    for named in source.unit.set_groups.values():
        members, size = named.group.members, sum(len(a.data) for a in named.group.table.arrays)
        holds = ranges(sum(each.span_count for each in members), named.group.field.family)
        rows.append(row(", ".join(named.titles), holds, "one table for all", size))
        tabled |= members.keys()
    conditions = (rule.condition for each in source.filters for rule in each.in_code)
    compared = {
        (test.set_name, test.field.family if test.field.is_address else None): test.values
        for condition in conditions
        for test in walk(condition)
        if isinstance(test, In) and test.set_name and test.values not in tabled
    }
    for (name, family), values in compared.items():
        rows.append(row(name, ranges(values.span_count, family), "compares in the code", 0))
    for pool in source.unit.targets.pools.values():
        holds = f"{len(pool.backends)} IPv{pool.family} backend{'s' * (len(pool.backends) != 1)}"
        rows.append(row(pool.name, holds, "a Maglev table", _POOL_BYTES))
    for each in source.sets.all:
        holds = f"up to {each.declared.size:,} entries"
        rows.append(row(each.declared.name, holds, "a hash table", each.size_in_bytes))
    return rows
