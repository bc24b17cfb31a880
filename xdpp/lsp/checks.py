"""Keeps each policy's diagnostics current: an edit kills its check, and starts another."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from lsprotocol import types

from xdpp.common.diagnostics import Code, Diagnostic, Span
from xdpp.lists.files import ListFiles
from xdpp.lsp import analysis
from xdpp.lsp.analysis import Fidelities, Findings
from xdpp.lsp.diagnostics import ByUri, by_uri
from xdpp.lsp.files import Stamp, stamp_of
from xdpp.lsp.lists import Key, KnownLists, ListCache, Places
from xdpp.lsp.processes import Crash, results_of
from xdpp.lsp.units import Unit
from xdpp.lsp.workspace import Workspace

_Result = TypeVar("_Result")

# In seconds.
_PAUSE = 0.02  # for the rest of a burst of edits
_WAIT_FOR_WARNINGS = 0.4  # a result without them, sent sooner, would make them flicker
_WAIT_IN_HOVER = 1.5


@dataclass
class _Report(Generic[_Result]):
    result: _Result
    stamps: dict[str, Stamp]
    lists: dict[Key, Places]
    lacking: set[Key]


@dataclass
class _Run:
    """The work on one version of a policy."""

    unit: Unit
    stamps: dict[str, Stamp] = field(default_factory=dict)
    found: ByUri = field(default_factory=dict)
    first_findings: asyncio.Future[Findings] = field(default_factory=asyncio.Future)
    checking: asyncio.Task[None] | None = None
    classing: asyncio.Task[Fidelities | None] | None = None
    is_stale: bool = False

    def stop(self) -> None:
        self.is_stale = True
        self.first_findings.cancel()
        for task in filter(None, (self.checking, self.classing)):
            task.cancel()


class Checks:
    def __init__(
        self, workspace: Workspace, publish: Callable[[types.PublishDiagnosticsParams], None]
    ) -> None:
        self._workspace, self._publish = workspace, publish
        self._lists = ListCache()
        # By the path of a policy.
        self._runs: dict[str, _Run] = {}
        self._shown: dict[str, set[str]] = {}  # the URIs that its last result was for
        self._used_lists: dict[str, set[Key]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def changed(self, real_path: str) -> None:
        """A buffer was opened, edited or closed."""
        for run in self._runs.values():
            if real_path in run.unit.real_paths:
                run.stop()
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE, self.refresh)

    def stop(self) -> None:
        """Nothing more is published."""
        self._workspace.buffers.clear()
        self._shown.clear()
        while self._runs:
            self._runs.popitem()[1].stop()

    def refresh(self) -> None:
        """Starts whatever edits, or changes on disk, have made due."""
        units = {unit.root.path: unit for unit in self._workspace.units_in_use()}
        for path in self._runs.keys() - units.keys():
            self._runs.pop(path).stop()
            self._used_lists.pop(path, None)
            self._show(path, set())
            del self._shown[path]
        for path, unit in units.items():
            if run := self._runs.get(path):
                is_changed = any(stamp_of(each) != stamp for each, stamp in run.stamps.items())
                if not (run.is_stale or is_changed or run.unit != unit):
                    continue
                run.stop()
            run = self._runs[path] = _Run(unit)
            run.checking = asyncio.create_task(self._check(run))

    async def findings(self, unit: Unit) -> Findings | None:
        """None if they take long."""
        run = self._current(unit)
        return await _soon(run.first_findings) if run else None

    async def fidelities(self, unit: Unit) -> Fidelities | None:
        """None if they take long. The work goes on, for the next caller."""
        if not (run := self._current(unit)):
            return None
        run.classing = run.classing or asyncio.create_task(self._class_rules(run))
        return await _soon(run.classing)

    def _current(self, unit: Unit) -> _Run | None:
        self.refresh()
        return self._runs.get(unit.root.path)

    async def _check(self, run: _Run) -> None:
        path, loop = run.unit.root.path, asyncio.get_running_loop()
        due, early = loop.time() + _WAIT_FOR_WARNINGS, None

        def show(found: Findings) -> None:
            if not run.is_stale:
                run.found = by_uri(found.diagnostics, run.unit, self._workspace)
                self._show(path, set(run.found))

        try:
            async with aclosing(self._reports(run, analysis.check)) as reports:
                async for report in reports:
                    if early:
                        early.cancel()
                    if not (report.lacking or run.first_findings.done()):
                        run.first_findings.set_result(report.result)
                    if report.result.is_whole and not report.lacking:
                        show(report.result)
                    elif path in self._shown or any(e.is_error for e in report.result.diagnostics):
                        early = loop.call_at(due, show, report.result)
        except (Crash, OSError) as failure:
            if early:
                early.cancel()
            message, hint = f"the check did not finish: {failure}", "try `xdpp check`"
            show(Findings((Diagnostic(Code.ANALYSIS_INCOMPLETE, message, Span(path), hint),)))

    async def _class_rules(self, run: _Run) -> Fidelities | None:
        with suppress(Crash, OSError):
            return [each async for each in self._reports(run, analysis.fidelities)][-1].result
        return None

    async def _reports(
        self, run: _Run, work: Callable[[str, ListFiles], Iterator[_Result]]
    ) -> AsyncGenerator[_Report[_Result], None]:
        """Does the work in a child, and again once the lists that it lacked have been read."""
        path = run.unit.root.path

        def in_child() -> Iterator[_Report[_Result]]:
            files = self._workspace.files()
            lists = KnownLists(files, self._lists.readings)
            for result in work(path, lists):
                yield _Report(result, files.stamps, lists.used, lists.lacking)
                if lists.lacking:
                    return

        while True:
            async with aclosing(results_of(in_child)) as reports:
                async for report in reports:
                    run.stamps = report.stamps | run.stamps
                    self._used_lists[path] = set(report.lists)
                    self._lists.remember(report.lists)
                    self._lists.keep(key for keys in self._used_lists.values() for key in keys)
                    yield report
            if not report.lacking:
                return
            await self._lists.load(report.lacking)

    def _show(self, path: str, uris: set[str]) -> None:
        """A file that several policies include gets the diagnostics of all, each once."""
        earlier, self._shown[path] = self._shown.get(path, set()), uris
        current = [run.found for run in self._runs.values() if not run.is_stale]
        for uri in sorted(earlier | uris):
            merged = {repr(each): each for found in current for each in found.get(uri, ())}
            buffer = self._workspace.buffers.get(uri)
            version = buffer.version if buffer else None
            self._publish(types.PublishDiagnosticsParams(uri, list(merged.values()), version))


async def _soon(work: asyncio.Future[_Result]) -> _Result | None:
    await asyncio.wait([work], timeout=_WAIT_IN_HOVER)
    return work.result() if work.done() and not work.cancelled() else None
