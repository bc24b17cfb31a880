"""What `xdpp prove` takes."""

import tempfile
from pathlib import Path

from bench.report import heading, row, verdict
from bench.rule_lists import spread, text_of
from bench.timing import measured_run
from bench.traffic import clustered_list
from xdpp.model.prefix import Family

_EXAMPLES = Path(__file__).parents[1] / "examples"
_ANSWERS = {0: "proved", 1: "DIFFERS", 2: "undecided"}
_MOST_MEGABYTES = 4000


def run(lists: tuple[str, ...] = ()) -> None:
    heading("`prove`", "Answer", "Seconds", "Peak MB", "Target")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in sorted(_EXAMPLES.glob("*.xdpp")):
            _row(folder, path.name, path, 120)
        (folder / "rules.xdpp").write_text(text_of(spread(Family.IPV4)(1000)))
        _row(folder, "1,000 plain rules", folder / "rules.xdpp", 600)
        generated = clustered_list(Family.IPV4, 100_000)
        (folder / "list.txt").write_text("".join(f"{each}\n" for each in generated))
        for each in lists[:1] or [folder / "list.txt"]:
            text = f'set s = file "{Path(each).resolve()}"\nrule s: drop if src in s'
            (folder / "list.xdpp").write_text(text)
            title = Path(each).name if lists else "100,000 generated prefixes"
            _row(folder, title, folder / "list.xdpp", 600)


def _row(folder: Path, title: str, policy: Path, seconds: int) -> None:
    result, took, peak = measured_run(folder, ["prove", str(policy)])
    is_met = result.returncode == 0 and took <= seconds and peak <= _MOST_MEGABYTES
    target = verdict(f"{seconds} s, {_MOST_MEGABYTES} MB", is_met)
    row(title, _ANSWERS[result.returncode], f"{took:.0f}", f"{peak:.0f}", target)
