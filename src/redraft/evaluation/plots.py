"""The report's plots, as SVG that takes its text colour from the page."""

import io
import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from redraft.evaluation.figures import Arm

Arms = Mapping[str, Arm]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#888888", "#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#D55E00", "#0072B2")
_MARKERS = "osD^vPX"
_INK = "#010203"  # stands in for the page's text colour


def plots(arms: Arms, baseline: str) -> dict[str, str]:
    drawings: dict[str, Callable[[Any, Arms], None]] = {
        f"Gain over {baseline}, with 95% intervals": partial(_gains, baseline=baseline),
        "Score against tokens": _against_tokens,
        "Score after each round": _by_round,
    }
    return {title: _svg(draw, arms) for title, draw in drawings.items()} if arms else {}


def _styles(arms: Arms) -> Iterator[tuple[str, Arm, dict[str, str]]]:
    looks = itertools.cycle(zip(_COLOURS, _MARKERS, strict=True))
    for (name, arm), (colour, marker) in zip(arms.items(), looks, strict=False):
        yield name, arm, {"color": colour, "marker": marker}


def _gains(axes: Any, arms: Arms, baseline: str) -> None:
    for name, arm, style in _styles(arms):
        if name != baseline:
            reach = [[100 * (arm.gain - arm.interval[0])], [100 * (arm.interval[1] - arm.gain)]]
            axes.errorbar([100 * arm.gain], [name], xerr=reach, capsize=4, **style)
    axes.axvline(0, color=_INK, linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(y=0.3)
    axes.set_xlabel("points")


def _against_tokens(axes: Any, arms: Arms) -> None:
    for name, arm, style in _styles(arms):
        axes.plot(
            arm.tokens_by_round, [100 * score for score in arm.score_by_round], label=name, **style
        )
    axes.set(xlabel="tokens a row", ylabel="score, %", xlim=(0, None))
    axes.legend(frameon=False)


def _by_round(axes: Any, arms: Arms) -> None:
    for name, arm, style in _styles(arms):
        axes.plot([100 * score for score in arm.score_by_round], label=name, **style)
    axes.set(xlabel="round", ylabel="score, %")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend(frameon=False)


def _svg(draw: Callable[[Any, Arms], None], arms: Arms) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    inked = ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color")
    style: Any = {**dict.fromkeys(inked, _INK), "svg.fonttype": "none"}
    with matplotlib.rc_context(style):
        figure = Figure(figsize=(4.2, 3.2), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, arms)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata=no_metadata)
    svg = text.getvalue()
    return svg[svg.index("<svg") :].replace(_INK, "currentColor")
