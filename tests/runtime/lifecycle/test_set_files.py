"""The saved entries of a set are right wherever a writer is stopped."""

import itertools
import json
import os
import time
from pathlib import Path

import pytest

from xdpp.artifact.formats import TooNew
from xdpp.runtime.state import folder, folding, glance, history, set_files
from xdpp.runtime.state.history import Applied, History
from xdpp.runtime.state.set_files import append, journal_of

A, B, C, D = (f"192.0.2.{n}/32" for n in range(4))


@pytest.fixture
def path(tmp_path, monkeypatch):
    """It holds B and C, of which the file knows only B."""
    monkeypatch.setenv("XDPP_STATE_DIR", str(tmp_path / "state"))
    path = set_files.path_of("eth0", "bans")
    with folder.locked(create=True):
        append(path, "bans", {A: None, B: None})
        append(path, "bans", {A: 0, C: None, D: time.time_ns() - 1})
    return path


def test_an_edit_leaves_the_file_alone(path):
    assert json.loads(path.read_text())["entries"] == {A: None, B: None}
    assert folding.read(path) == {B: None, C: None}
    assert journal_of(path).stat().st_mode & 0o777 == 0o600


def test_a_torn_last_line_is_ignored_and_then_replaced(path):
    whole, line = journal_of(path).read_bytes(), set_files.encode({B: 0})
    for length in range(1, len(line), 7):
        journal_of(path).write_bytes(whole + line[:length])
        assert set(folding.read(path)) == {B, C}
        append(path, "bans", {A: None})
        assert set(folding.read(path)) == {A, B, C}


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("{", folder.Damaged),
        ('{"format": 1, "entries": {"192.0.2.9/32": "soon"}}', folder.Damaged),
        ('{"format": 2}', TooNew),
    ],
)
def test_any_other_bad_line_is_refused(path, line, fault):
    journal_of(path).write_text(f"{line}\n")
    with pytest.raises(fault):
        folding.read(path)


def test_a_fold_leaves_one_file_of_the_first_format(path):
    folding.fold(path)
    assert list(path.parent.iterdir()) == [path]
    assert json.loads(path.read_text()) == {
        "format": 1,
        "set": "bans",
        "entries": {B: None, C: None},
    }


def test_a_journal_is_due_once_it_outgrows_the_file(path):
    many = {f"198.18.{n // 256}.{n % 256}/32": None for n in range(20_000)}
    assert not set_files.needs_folding(path)
    append(path, "bans", many)
    assert set_files.needs_folding(path)
    folding.fold(path)
    append(path, "bans", many)
    assert not set_files.needs_folding(path)


@pytest.mark.parametrize(
    ("meanwhile", "left"),
    [
        (lambda path: append(path, "bans", {B: 0, D: None}), {C, D}),
        (lambda path: set_files.save(path, "bans", {A: None}), {A}),
        (set_files.remove, set()),
        (folding.fold, {B, C}),
    ],
)
def test_a_fold_loses_no_change_that_is_made_meanwhile(path, monkeypatch, meanwhile, left):
    def encode(*arguments):
        meanwhile(path)
        return set_files.encode(*arguments)

    monkeypatch.setattr(folding, "encode", encode)
    folding.fold(path)
    assert (set(folding.read(path)), list(path.parent.glob("*.folded"))) == (left, [])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("change", "after"),
    [
        (folding.fold, {B, C}),
        (lambda path: set_files.save(path, "bans", {A: None}), {A}),
        (set_files.remove, set()),
    ],
)
def test_a_killed_writer_leaves_the_old_entries_or_the_new(path, change, after):
    files = {each: each.read_bytes() for each in path.parent.iterdir()}
    for step in itertools.count():
        for each, content in files.items():
            each.write_bytes(content)
        was_killed = killed_at(step, lambda: change(path))
        assert (held := set(folding.read(path))) in ({B, C}, after)
        append(path, "bans", {D: None})
        folding.fold(path)
        assert set(folding.read(path)) == held | {D}
        if not was_killed:
            break
    assert (step > 1, held) == (True, after)


def killed_at(step, change):
    """Before its nth renaming or removal of a file."""
    if not (child := os.fork()):
        steps = itertools.count()

        def fatal(act):
            return lambda *a, **k: os._exit(9) if next(steps) == step else act(*a, **k)

        try:
            Path.replace, Path.unlink = fatal(Path.replace), fatal(Path.unlink)
            change()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def test_a_glance_sees_what_the_histories_say(path):
    one, again, other = (Applied(b, "p", "native", False, False, t) for b, t in ("a1", "a2", "b3"))
    for name, confirmed in (("eth0", one), ("eth1", one), ("eth2", again)):
        history.write(name, History(confirmed))
    assert (glance.settled("eth1"), glance.settled("eth3")) == ((None, "a", ["eth0", "eth1"]), None)
    history.write("eth0", History(one, trial=other))
    assert glance.settled("eth0") == ("b", "a", ["eth0", "eth1"])
    history.write("eth2", History(again, trial=other))
    history.write("eth1", History(one, intent=other))
    assert (glance.settled("eth0"), glance.settled("eth1")) == (None, None)
