"""`nearbit eval`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from nearbit.cli import options
from nearbit.cli.terminal import counted, print_json, print_table, remark, say
from nearbit.files.labels import labels_by_text
from nearbit.files.rows import FileError, Notes
from nearbit.files.sources import find_sources

if TYPE_CHECKING:
    from nearbit.cli.quality import Quality

_LEAST_TEXTS, _RADII_SHOWN = 10, 16
_PICTURES = ".png", ".svg", ".pdf"


def evaluate(
    path: options.OnePath,
    label_field: Annotated[
        str | None, Option(help="The field with the label.", show_default="label, or a text file's folder")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw precision and recall by radius.")] = None,
    language: options.Language = None,
    method: options.Method = None,
    bits: options.Bits = None,
    seed: Annotated[int, Option(help="For the split and the model.")] = 0,
    text_field: options.TextFields = None,
    title_field: options.TitleField = None,
    rows_field: options.RowsField = None,
    format: options.FileFormat = None,
    encoding: options.Encoding = "utf-8",
    delimiter: options.Delimiter = None,
    no_quotes: options.NoQuotes = False,
    as_json: options.AsJson = False,
) -> None:
    """Measure quality on your own labelled texts, and suggest a radius. It needs no server.

    A fifth of the texts are held out as queries. A hit is right when it has the query's label.
    """
    from sketchcore.model.settings import ModelSettings

    chosen: dict[str, Any] = {"language": language, "method": method, "bits": bits, "seed": seed}
    try:
        settings = ModelSettings(**{name: value for name, value in chosen.items() if value is not None})
    except ValueError as error:
        raise typer.BadParameter(f"{error}.") from None
    if plot and plot.suffix.lower() not in _PICTURES:
        raise typer.BadParameter(f"The name ends in one of {', '.join(_PICTURES)}.", param_hint="--plot")
    if plot and not find_spec("matplotlib"):
        raise typer.BadParameter("Drawing needs matplotlib: pip install matplotlib.", param_hint="--plot")

    notes = Notes()
    reading = options.read_options(
        text_field,
        delimiter,
        no_quotes,
        title_field=title_field,
        rows_field=rows_field,
        format=format,
        encoding=encoding,
    )
    sources = find_sources([path], reading, notes)
    options.require_new(plot, "--plot", [source.path for source in sources])
    labels = labels_by_text(sources, label_field, reading, notes)
    if len(labels) < _LEAST_TEXTS or not 1 < len({*labels.values()}) < len(labels):
        remark(notes.sentences())
        raise FileError(
            f"{path} has {counted(len(labels), 'labelled text')} with {counted(len({*labels.values()}), 'label')}. "
            f"It takes at least {_LEAST_TEXTS} texts, and two or more labels that texts share."
        )

    from nearbit.cli.quality import measure

    quality = measure([*labels], [*labels.values()], settings)
    if as_json:
        print_json(quality)
    else:
        _print(quality)
    remark(notes.sentences())
    if plot:
        from nearbit.cli.plot import save_plot

        save_plot(quality, plot)
        say(f"Drew the curves in {plot}.", err=True)


def _print(quality: Quality) -> None:
    sizes = counted(quality.queries, "held-out query", "held-out queries"), counted(quality.documents, "document")
    say(f"{sizes[0]} against {sizes[1]}, with {quality.labels:,} labels.", bold=True)
    say()
    titles = ["Precision at", "search", "neighbors", "chance"]
    depths = (
        [str(at.k), *(f"{x:.3f}" for x in (at.search, at.neighbors, quality.chance))] for at in quality.precision_at
    )
    print_table(titles, depths, right=titles)
    if quality.suggested_radius is None:
        return
    say()
    step = max(1, quality.curve[-1].radius // _RADII_SHOWN // 2)
    titles = ["Radius", "Precision", "Recall", "Queries with a hit", "Mean hits"]
    rows = (
        [
            f"{at.radius}",
            f"{at.precision:.3f}",
            f"{at.recall:.3f}",
            f"{at.answered:.0%}",
            f"{at.hits:,.1f}",
            "suggested" if at.radius == quality.suggested_radius else "",
        ]
        for at in quality.curve
        if at.radius == quality.suggested_radius
        or (at.radius % step == 0 and 2 * at.radius <= quality.curve[-1].radius)
    )
    print_table([*titles, ""], rows, right=titles)
    say()
    say(f"Radius {quality.suggested_radius} best balances precision and recall (F1). A smaller one is more precise.")
