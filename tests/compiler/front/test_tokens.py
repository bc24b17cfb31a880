from antlr4 import InputStream
from hypothesis import given, strategies as st

from xdpp.compiler.front.tokens import scan
from xdpp.grammar.generated.XdppLexer import XdppLexer

PIECES = [
    "rule",
    "IN",
    "0x",
    *"0123456789",
    "10.0",
    "::",
    "fe",
    "é",
    "\u00a0",
    "\ufeff",
    "\U0001f600",
]
pieces = st.sampled_from([*PIECES, *' \n\t"\\#.:/-_=<>&|{s']) | st.characters()


@given(st.lists(pieces, max_size=30).map("".join))
def test_the_scan_equals_the_generated_lexer(text):
    def facts(tokens):
        return [(each.type, each.text, each.start, each.line, each.column) for each in tokens]

    assert facts(scan(text)) == facts(XdppLexer(InputStream(text)).getAllTokens())
