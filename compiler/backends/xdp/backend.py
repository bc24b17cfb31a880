"""The XDP back end, from the program to the object file."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import lru_cache

from xdpp.artifact.build import Build
from xdpp.artifact.fidelity import EXACT, Fidelity
from xdpp.artifact.xdp import XdpSection
from xdpp.common.diagnostics import PolicyError
from xdpp.compiler.backends.protocol import Output
from xdpp.compiler.backends.xdp import capacity, clang
from xdpp.compiler.backends.xdp.emit import (
    fixed_headers,
    relay_source,
    tracer_source,
    translate,
    watchers_source,
)
from xdpp.compiler.backends.xdp.forwarding import RELAY, TRACER
from xdpp.compiler.backends.xdp.functions import functions_of
from xdpp.compiler.backends.xdp.lists import link
from xdpp.compiler.backends.xdp.summary import summarize
from xdpp.model.program import Program

MAP_LAYOUT = 2  # of the object's `config`, maps and tables
WITHOUT_SAMPLING = {
    "include/samples.h": b"#define consider_sample(ctx)\n#define conclude carry_out\n"
}
_CLANG_STARTED = (
    0.03  # seconds; until then, each of its thread's system calls would wait for the GIL
)

# Those with a file of this name and content.
EarlierBuilds = Callable[[str, bytes], Iterable[Build]]


def emit(
    program: Program,
    earlier: EarlierBuilds | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Output[XdpSection]:
    """`meanwhile` is other work to do while clang runs."""
    with suppress(PolicyError):
        return _emit(program, fixed_headers(), earlier, meanwhile)
    # The hook takes a function, and may take a little stack. Filtering matters more.
    return _emit(program, fixed_headers() | WITHOUT_SAMPLING, earlier, meanwhile)


def _emit(
    program: Program,
    headers: dict[str, bytes],
    earlier: EarlierBuilds | None,
    meanwhile: Callable[[], object],
) -> Output[XdpSection]:
    name = program.policy.name
    for may_walk in (True, False):  # a walk takes more of the stack than the same rules as code
        source = translate(program, may_walk=may_walk)
        capacity.check_source(source)
        files = {f"{name}.bpf.c": source.render().encode(), **headers}
        known = _with_same_code(files, earlier)
        if not (object_file := known.get(f"{name}.bpf.o", b"")):
            with ThreadPoolExecutor(1) as pool:
                compiled = pool.submit(clang.compile_c, f"{name}.bpf.c", files)
                wait([compiled], _CLANG_STARTED)
                meanwhile()
            object_file = compiled.result()
        functions = functions_of(object_file)
        if "walk" not in source.unit.headers or not capacity.lacks_stack(functions):
            break
    capacity.check_object(source, functions)
    if source.unit.lists.arrays:
        object_file = link(object_file, source.unit.lists.parameters, source.unit.table_bytes)
    files |= {f"{name}.bpf.o": object_file, f"{name}.tables": source.tables}
    if forwarding := source.unit.targets.layout():
        files |= _beside(f"{TRACER}.c", tracer_source(), forwarding.tracer, known)
    if forwarding and forwarding.relay:
        files |= _beside(f"{RELAY}.c", relay_source(), forwarding.relay, known)
    if exchanges := source.exchanges:
        files |= _beside("watchers.c", watchers_source(exchanges), exchanges.watchers, known)
    section = XdpSection(
        object=f"{name}.bpf.o",
        tables=f"{name}.tables",
        layout=MAP_LAYOUT,
        forwarding=forwarding,
        exchanges=exchanges,
        meter_regions=list(source.unit.regions.values()),
        dynamic_sets=source.sets.maps,
    )
    fidelity = [Fidelity(each, EXACT, []) for each in program.policy.counter_names]
    return Output(files, section, fidelity, summarize(source))


def _with_same_code(files: dict[str, bytes], earlier: EarlierBuilds | None) -> dict[str, bytes]:
    """The files of a build that has all of these; or none."""
    builds = earlier(*next(iter(files.items()))) if earlier else ()
    return next((each.files for each in builds if files.items() <= each.files.items()), {})


def _beside(name: str, text: bytes, object_name: str, known: dict[str, bytes]) -> dict[str, bytes]:
    if known.get(name) == text:
        return {name: text, object_name: known[object_name]}
    return {name: text, object_name: _compile_alone(name, text, clang.find_clang())}


@lru_cache(maxsize=8)
def _compile_alone(name: str, text: bytes, _clang: str) -> bytes:
    """These do not depend on the rules, so one process makes each once."""
    return clang.compile_c(name, {name: text, **fixed_headers()})


def listings(program: Program) -> dict[str, str]:
    return {f"{program.policy.name}.bpf.c": translate(program).render()}
