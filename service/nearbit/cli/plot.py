"""Draw what `nearbit eval` measured."""

from pathlib import Path

from matplotlib.figure import Figure

from nearbit.cli.quality import Quality
from nearbit.files.writing import written


def save_plot(quality: Quality, path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_radius, trade_off = figure.subplots(1, 2, sharey=True)
    radii = [point.radius for point in quality.curve]
    precision, recall = [point.precision for point in quality.curve], [point.recall for point in quality.curve]

    by_radius.plot(radii, precision, label="precision")
    by_radius.plot(radii, recall, label="recall")
    by_radius.plot(radii, [point.answered for point in quality.curve], ":", color="grey", label="queries with a hit")
    by_radius.set(xlabel="Radius, in bits", ylim=(0, 1.02), title="By radius")
    trade_off.plot(recall, precision)
    trade_off.axhline(quality.chance, linestyle=":", color="grey", label="chance")
    trade_off.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), title="Precision against recall")
    for point in quality.curve:
        if point.radius == quality.suggested_radius:
            by_radius.axvline(point.radius, color="black", linewidth=0.8)
            trade_off.plot(point.recall, point.precision, "o", color="black", label=f"radius {point.radius}")
    for axes in (by_radius, trade_off):
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    with written(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
