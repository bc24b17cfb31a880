"""Lays statements out: one a line, neighbours lined up, and wrapped at 100 columns."""

from itertools import groupby

from xdpp.common.diagnostics import Code, Span, error
from xdpp.compiler.formatter.atoms import Atom, Role, statements_of
from xdpp.compiler.front.parser import tokens_and_comments
from xdpp.compiler.front.source import Source

WIDTH = 100
_INDENT = "  "
_WIDEST_ALIGNED_NAME = 24


def format_policy(source: Source) -> str:
    """Raises PolicyError for a syntax error. Names are not resolved, and no other file is read."""
    statements, closing_comments = statements_of(source)
    _align(statements)
    page = _Page()
    for atoms in statements:
        _write_statement(page, atoms)
    page.add_comments(closing_comments, "")
    text = "".join(f"{line}\n" for line in page.lines)
    if _content(Source(source.path, text)) != _content(source):
        message = "formatting would change more than the layout, so the file is left as it is"
        raise error(Code.UNSUPPORTED, message, Span(source.path), "this is a bug; please report it")
    return text


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._is_closed = True  # nothing more may go on the last line

    def has_room(self, width: int) -> bool:
        return len(self.lines[-1]) + width <= WIDTH

    def add_comments(self, lines: list[str], indent: str) -> None:
        for line in lines:
            if line or (self.lines and not self.lines[-1].endswith("{")):
                self.lines.append(line and indent + line)
            self._is_closed = True

    def add(self, atom: Atom, indent: str, *, on_new_line: bool, keeps_blanks: bool) -> None:
        self.add_comments([line for line in atom.above if line or keeps_blanks], indent)
        if on_new_line or self._is_closed:
            self.lines.append(indent + atom.text)
        else:
            self.lines[-1] += " " * (not atom.is_glued) + atom.text
        self._is_closed = bool(atom.after)
        if atom.after:
            self.lines[-1] = f"{self.lines[-1].rstrip()}  {atom.after}"


def _align(statements: list[list[Atom]]) -> None:
    """Pads the names in each paragraph of rules or sets, so that what follows lines up."""
    paragraph, numbered = 0, []
    for atoms in statements:
        paragraph += "" in atoms[0].above
        numbered.append(((paragraph, atoms[0].text), atoms))
    for (_, keyword), run in groupby(numbered, key=lambda each: each[0]):
        heads = [atoms for _, atoms in run if len(atoms[1].text) <= _WIDEST_ALIGNED_NAME]
        width = max((len(atoms[1].text) for atoms in heads), default=0)
        for atoms in heads if keyword in ("rule", "set") else ():
            last = 2 if keyword == "rule" else 1
            if not any(atoms[last + 1].above):
                atoms[last].text += " " * (width - len(atoms[1].text))


def _write_statement(page: _Page, atoms: list[Atom]) -> None:
    _add_commas(atoms)
    page.add(atoms[0], "", on_new_line=True, keeps_blanks=True)
    index = 1
    while index < len(atoms):
        atom = atoms[index]
        if atom.role is Role.OPEN:
            stop = next(n for n in range(index, len(atoms)) if atoms[n].role is Role.CLOSE) + 1
            _write_literal(page, atoms[index:stop])
            index = stop
            continue
        if atom.role is Role.END_OF_TEST:
            _write_closing(page, atom, "")
        else:
            is_step = atom.role is Role.STEP
            wraps = atom.role is Role.JOINER and not page.has_room(_phrase_width(atoms, index))
            page.add(atom, _INDENT, on_new_line=is_step or wraps, keeps_blanks=is_step)
        index += 1


def _write_literal(page: _Page, atoms: list[Atom]) -> None:
    """On one line if it fits. With comments inside, its items stay on the lines they had."""
    opening, *inside, closing = atoms
    has_comments = any(a.after for a in atoms[:-1]) or any(any(a.above) for a in atoms[1:])
    fits = not has_comments and (not inside or page.has_room(_width(atoms)))
    page.add(opening, _INDENT, on_new_line=False, keeps_blanks=False)
    if fits:
        closing.is_glued = not inside
        for atom in (*inside, closing):
            page.add(atom, _INDENT, on_new_line=False, keeps_blanks=False)
        return
    margin = _INDENT * page.lines[-1].startswith(_INDENT)
    if inside:
        inside[-1].text += ","
    for index, atom in enumerate(inside):
        is_item = atom.role is Role.ITEM
        overflows = is_item and not page.has_room(_phrase_width(inside, index, Role.ITEM))
        breaks = is_item and (index == 0 or (atom.starts_line if has_comments else overflows))
        page.add(atom, margin + _INDENT, on_new_line=breaks, keeps_blanks=has_comments and is_item)
    _write_closing(page, closing, margin)


def _write_closing(page: _Page, brace: Atom, margin: str) -> None:
    comments, brace.above = brace.above, []
    page.add_comments(comments[:-1] if comments[-1:] == [""] else comments, margin + _INDENT)
    page.add(brace, margin, on_new_line=True, keeps_blanks=False)


def _add_commas(atoms: list[Atom]) -> None:
    for index, atom in enumerate(atoms):
        if atom.role is Role.ITEM and atoms[index - 1].role is not Role.OPEN:
            atoms[index - 1].text += ","


def _phrase_width(atoms: list[Atom], start: int, until: Role = Role.JOINER) -> int:
    stop = next((n for n in range(start + 1, len(atoms)) if atoms[n].role is until), len(atoms))
    return _width(atoms[start:stop])


def _width(atoms: list[Atom]) -> int:
    return sum(len(atom.text) + (not atom.is_glued) for atom in atoms)


def _content(source: Source) -> tuple[list[str], list[str]]:
    """All that formatting must keep."""
    tokens, comments = tokens_and_comments(source)
    words = [t.text if t.text[0] == '"' else t.text.lower() for t in tokens if t.text != ","]
    return words, [comment.text.rstrip() for comment in comments]
