"""Draws small SVG plots. The same figures give the same bytes."""

import io
import re
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

Points = Sequence[tuple[float, float]]

_MARKERS = "osD^vPX*"  # so that colour is not the only difference between lines
_NUMBERS = "{:,.10g}"


def line_plot(
    path: Path,
    title: str,
    x_label: str,
    y_label: str,
    series: Mapping[str, Points],
    log_x: bool = False,
    log_y: bool = False,
) -> None:
    """A line for each name, through its (x, y) points. A linear y axis starts at zero."""
    figure, axes = _new_figure(title, 3.6)
    for (name, points), marker in zip(series.items(), cycle(_MARKERS)):
        axes.plot([x for x, _ in points], [y for _, y in points], marker=marker, label=name)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
    for axis, is_log in ((axes.xaxis, log_x), (axes.yaxis, log_y)):
        low, high = axis.get_view_interval()
        if is_log and high < 300 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda value, _: _NUMBERS.format(value)))
        axis.set_minor_formatter(NullFormatter())
    if not log_y:
        axes.set_ylim(0, 1.05 * axes.dataLim.ymax or 1)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    _save(figure, path)


def bar_plot(path: Path, title: str, label: str, values: Mapping[str, float]) -> None:
    """A bar for each name, from the top down."""
    figure, axes = _new_figure(title, 1 + 0.35 * len(values))
    axes.bar_label(axes.barh(list(values), list(values.values())), fmt="{:,.0f}", padding=3)
    axes.set(xlabel=label)
    axes.margins(x=0.1)
    axes.invert_yaxis()
    _save(figure, path)


def _new_figure(title: str, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7.5, height), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _save(figure: Figure, path: Path) -> None:
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "xdpp"}):
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawn, format="svg", metadata=metadata)
    # SVG 2 needs neither the doctype nor the XLink namespace.
    text = re.sub(r'<!DOCTYPE[^>]*>\n| xmlns:xlink="[^"]*"|xlink:', "", drawn.getvalue())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
