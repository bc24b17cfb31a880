"""Pieces of messages."""

from collections.abc import Iterable

from xdpp.common.lazy import difflib


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def first_names(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A hint that names the nearest choice, if one is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    typed = word.lower()[:100]
    near = difflib.get_close_matches(typed, by_lower_case, n=5, cutoff=0.65)
    near.sort(key=lambda choice: sorted(choice) != sorted(typed))  # swapped letters come first
    return f"did you mean `{by_lower_case[near[0]]}`?" if near else otherwise


def printable(text: str) -> str:
    """Escapes whatever could steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
