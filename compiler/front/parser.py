"""Runs the generated parser. After an error, each statement gets a try of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from antlr4.error.Errors import ParseCancellationException, RecognitionException

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Reporter, Span, error
from xdpp.compiler.front import syntax
from xdpp.compiler.front.patterns import Patterns, statements_of
from xdpp.compiler.front.quick_parser import QuickParser
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.syntax_errors import STATEMENT_WORDS, explain_syntax_error
from xdpp.compiler.front.tokens import Token, scan
from xdpp.compiler.front.tree import TreeReader, too_deep
from xdpp.grammar.generated.XdppLexer import XdppLexer

_COUNTED = re.compile(r'#.*|"(?:[^"\\\n]|\\.)*"|\brule\s+[\w-]+\s*:|[()]', re.IGNORECASE)
_CONTINUING = {"and", "or", "not", "in", "if", "by", "except", "+", "(", "=", ":", ",", "|"}


def parse_policy(source: Source, reporter: Reporter) -> list[syntax.Statement]:
    _refuse_past_limits(source)
    return parse_statements(tokens_and_comments(source)[0], TreeReader(source), reporter)


def parse_statements(
    tokens: list[Token], reader: TreeReader, reporter: Reporter
) -> list[syntax.Statement]:
    """The caller bounds the depth of their parentheses."""
    patterns: Patterns = {}
    with suppress(ParseCancellationException, PolicyError):
        return list(statements_of(tokens, reader, patterns))
    statements: list[syntax.Statement] = []
    for piece in split_statements(tokens):
        with suppress(ParseCancellationException, PolicyError):
            statements += list(statements_of(piece, reader, patterns))
            continue
        parsed: list[syntax.Statement] = _declared_by([reader.word(each) for each in piece[:3]])
        with reporter.recovering():
            parsed = reader.policy(_parse(piece, "policy", reader))
        statements += parsed
    return statements


def parse_packet(source: Source) -> syntax.Packet:
    reader = TreeReader(source)
    tokens, _ = tokens_and_comments(source)
    return reader.packet(_parse(tokens, "lonePacket", reader).packet())


def parse_tree(source: Source) -> tuple[Any, list[Token]]:
    """The parser's own tree and the comments, for the formatter. Stops at the first error."""
    _refuse_past_limits(source)
    tokens, comments = tokens_and_comments(source)
    return _parse(tokens, "policy", TreeReader(source)), comments


def tokens_and_comments(source: Source) -> tuple[list[Token], list[Token]]:
    tokens = scan(source.text)
    if "#" not in source.text:
        return tokens, []
    comments = [token for token in tokens if token.type == XdppLexer.COMMENT]
    return [token for token in tokens if token.type != XdppLexer.COMMENT], comments


def too_many_rules(place: Span) -> PolicyError:
    return error(
        Code.LIMIT,
        f"the policy is over the limit of {limits.RULES:,} rules",
        place,
        "merge rules that differ only in an address or a port into one rule with a set",
    )


def _refuse_past_limits(source: Source) -> None:
    """At once, and before the parser's recursion or its slowness can matter."""
    rules = depth = 0
    for match in _COUNTED.finditer(source.text):
        if match[0] in "()":
            depth = max(0, depth + (1 if match[0] == "(" else -1))
        elif match[0][0] in "rR":
            rules, depth = rules + 1, 0
        if rules > limits.RULES or depth > limits.DEPTH:
            place = source.span_at(match.start())
            raise too_many_rules(place) if rules > limits.RULES else too_deep(place)


def _parse(tokens: list[Token], start: str, reader: TreeReader) -> Any:
    parser = QuickParser(tokens)
    try:
        return getattr(parser, start)()
    except ParseCancellationException as cancelled:
        failure = cancelled.args[0]
    words = [reader.word(token) for token in tokens]
    position = failure.offendingToken.tokenIndex
    expected = _expected(parser, failure)
    raise explain_syntax_error(words, position, expected, reader.source, start == "lonePacket")


def _expected(parser: Any, failure: RecognitionException) -> set[str]:
    """The tokens that would have done: 'rule' or NUMBER, as the grammar writes them."""
    dead_ends = getattr(failure, "deadEndConfigs", None)
    if dead_ends:
        types = {each for config in dead_ends for each in parser.atn.nextTokens(config.state)}
    else:
        types = set(failure.getExpectedTokens())

    def name(token_type: int) -> str:
        if token_type < 0:
            return "EOF"
        literal = parser.literalNames[token_type : token_type + 1]
        is_literal = literal and literal[0].startswith("'")
        return str(literal[0] if is_literal else parser.symbolicNames[token_type])

    return set(map(name, types))


def split_statements(tokens: list[Token]) -> Iterator[list[Token]]:
    texts = [token.text.lower() for token in tokens]
    start = braces = 0
    for index in range(1, len(tokens)):
        token, previous = tokens[index], texts[index - 1]
        braces += (previous == "{") - (previous == "}")
        is_declaration = texts[index] in ("rule", "set", "let") and previous != "dynamic"
        is_declaration = is_declaration and texts[index + 2 : index + 3] in ([":"], ["="])
        starts_line = token.line > tokens[index - 1].line and previous not in _CONTINUING
        is_stray = token.column == 0 and braces <= 0 and token.type == XdppLexer.NAME
        if is_declaration or (starts_line and (texts[index] in STATEMENT_WORDS or is_stray)):
            yield tokens[start:index]
            start, braces = index, 0
    yield tokens[start:]


def _declared_by(words: list[Word]) -> list[syntax.Statement]:
    """What a statement that opens with these words was meant to declare."""
    names = words[2:] if words[0].keyword == "dynamic" else words[1:]
    return [syntax.Broken(name) for name in names[:1] if name.is_name]
