"""The syntax files know every word of the language."""

import json
import re
import subprocess

import pytest

from tests.support.files import ROOT
from tests.support.tools import tool
from xdpp.compiler.front.forwarding import TUNNEL_FORMS
from xdpp.compiler.front.packets import FACTS, WITH_VALUE
from xdpp.model import names
from xdpp.model.conditions import WORDS
from xdpp.model.fields import FIELDS
from xdpp.model.policy import Spread
from xdpp.model.units import DURATIONS, PERIODS, SIZES

KEYWORDS = re.findall(r"\b[A-Z]+ : '([a-z]+)' ;", (ROOT / "grammar/Xdpp.g4").read_text())
KNOWN = [
    *(*KEYWORDS, *" ".join(WORDS).split(), *WITH_VALUE, *FACTS, *names.TCP_FLAGS, "none"),
    *(*Spread, *TUNNEL_FORMS, *(option for option, _ in TUNNEL_FORMS.values())),
    *(word for field in FIELDS for word in (field.name, *field.value_names)),
    *(f"10{unit}" for unit in (*DURATIONS, *SIZES)),
    *(f"/{unit}" for unit in PERIODS),
    *("1h30m", "0x1f", "80-90", "192.0.2.0/24", "192.0.2.1-192.0.2.9", "2001:db8::/32", "::1"),
]
KNOWN += [word.upper() for word in KNOWN]
NAMES = ["drop-list", "my-set", "tcp2", "src_a", "web-80", "passed"]
LINES = {"rule syn: drop": "syn", 'test "a # \\" drop" {': '"a # \\" drop"', "drop # if": "# if"}


def in_vim(lines, folder):
    """The group of each character of each line."""
    (folder / "words.xdpp").write_text("\n".join(lines))
    group = "synIDattr(synID(n + 1, c, 1), 'name')"
    groups = f"map(getline(1, '$'), {{n, text -> map(range(1, len(text)), {{_, c -> {group}}})}})"
    command = [tool("nvim"), "--clean", "--headless", "-n", "--cmd", f"set rtp+={ROOT}/editors/vim"]
    command += ["words.xdpp", "-c", f"call writefile([json_encode({groups})], 'out')", "-c", "qa!"]
    subprocess.run(command, cwd=folder, check=True, timeout=60, stdin=subprocess.DEVNULL)
    return json.loads((folder / "out").read_text())


def in_textmate(lines, _):
    """The same, by TextMate's rule: the earliest match wins, and then the first pattern."""
    extension = ROOT / "editors/vscode"
    (entry,) = json.loads((extension / "package.json").read_text())["contributes"]["grammars"]
    patterns = json.loads((extension / entry["path"]).read_text())["patterns"]

    def expression(pattern):
        if "match" in pattern:
            return pattern["match"]
        return f"{pattern['begin']}(?:{pattern['patterns'][0]['match']}|.)*?(?:{pattern['end']})"

    def scopes(line):
        found, start = [""] * len(line), 0
        while hits := [
            (m, e) for e in patterns if (m := re.compile(expression(e)).search(line, start))
        ]:
            match, pattern = min(hits, key=lambda hit: hit[0].start())
            for number, scope in pattern.get("captures", {0: pattern}).items():
                found[slice(*match.span(int(number)))] = [scope["name"]] * len(match[int(number)])
            start = match.end()
        return found

    return list(map(scopes, lines))


@pytest.mark.parametrize("highlight", [in_vim, in_textmate])
def test_every_word_and_no_other(highlight, tmp_path):
    assert len(KEYWORDS) > 60
    lines = [*KNOWN, *NAMES, *LINES]
    found = dict(zip(lines, highlight(lines, tmp_path), strict=True))
    assert [word for word in KNOWN if len(set(found[word])) > 1 or not found[word][0]] == []
    assert [name for name in NAMES if any(found[name])] == []
    for (line, part), kind in zip(LINES.items(), ("name", "string", "comment"), strict=True):
        start = line.index(part)
        assert all(kind in found[line][at].lower() for at in (start, start + len(part) - 1))
