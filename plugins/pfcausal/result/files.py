"""Save a result in the format that the file's suffix selects, and load it again."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pfcausal.errors import InputError
from pfcausal.io.write import check_destination, format_delimited, write_atomically
from pfcausal.result.content import ResultContent
from pfcausal.result.dagitty import format_dagitty
from pfcausal.result.edge import build_edge_table
from pfcausal.result.export import format_dot, format_graphml
from pfcausal.result.plot_options import PlotOptions
from pfcausal.result.selection import GRAPH_NAMES, GraphName, select_graph
from pfcausal.result.serialization import format_json, parse_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GRAPH_FORMATTERS = {".dagitty": format_dagitty, ".dot": format_dot, ".gv": format_dot}
_TABLE_SUFFIXES = (".csv", ".tsv")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_TABLE_HEADERS = (
    b"source,target,orientation,evidence",
    b"source,target,adjacency",
    b"source,target,source_mark,target_mark,tested",
    b"source\\target",
)
# The first bytes of a result, without whitespace, in the formats that input files use too.
_RESULT_SIGNATURES = {
    ".json": (b'{"format_version"',),
    ".csv": _TABLE_HEADERS,
    ".tsv": tuple(header.replace(b",", b"") for header in _TABLE_HEADERS),
}


def check_output_path(path: Path, *input_paths: Path, has_support: bool) -> None:
    """Raise `InputError` if `save_result` cannot write `path`, or would replace an input file."""
    suffix = path.suffix.lower()
    suffixes = (".json", ".graphml", *_GRAPH_FORMATTERS, *_TABLE_SUFFIXES, *_PLOT_SUFFIXES)
    check_destination(path, *input_paths, suffixes=suffixes)
    if suffix in _PLOT_SUFFIXES:
        _require_matplotlib()
    if suffix in _TABLE_SUFFIXES and _get_table_name(path) == "support" and not has_support:
        raise InputError(f"Cannot write {path}: selection frequencies require `subsamples` > 0.")
    if suffix in _RESULT_SIGNATURES and path.is_file():
        with path.open("rb") as file:
            prefix = b"".join(file.read(100).split())
        if prefix and not prefix.startswith(_RESULT_SIGNATURES[suffix]):
            raise InputError(
                f"{path} exists and is not a saved result, so it may be an input file. "
                "Choose another name, or delete it first."
            )


def save_result(
    result: ResultContent, path: Path, graph: GraphName | None, pag: bool, min_probability: float
) -> None:
    """Write `result` to `path`, as `Result.save` describes."""
    check_output_path(path, has_support=result.support is not None)
    suffix, table_name = path.suffix.lower(), _get_table_name(path)
    if graph is None and not pag:
        graph = next((name for name in GRAPH_NAMES if name == table_name), None)
    graph = select_graph(result, graph, pag)
    if suffix in _PLOT_SUFFIXES:
        options = PlotOptions(min_probability=min_probability)
        write_atomically(path, render_figure(result, graph, options, suffix[1:]))
    elif suffix in _TABLE_SUFFIXES:
        table = _build_table(result, table_name, graph == "pag")
        write_atomically(path, format_delimited(table, suffix))
    elif suffix in _GRAPH_FORMATTERS:
        write_atomically(path, _GRAPH_FORMATTERS[suffix](result, graph, min_probability) + "\n")
    elif suffix == ".graphml":
        write_atomically(path, format_graphml(result, graph) + "\n")
    else:
        write_atomically(path, format_json(result) + "\n")


def load_result(path: Path) -> ResultContent:
    """Read the JSON file at `path`, or raise `InputError`."""
    try:
        return parse_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, InputError) as error:
        raise InputError(f"Cannot load {path}: {error}") from error
    except (OverflowError, RecursionError, ValueError) as error:
        raise InputError(
            f"{path} is not a result that pfcausal saved as .json: {error}."
        ) from error


def draw_figure(result: ResultContent, graph: GraphName, options: PlotOptions) -> "Figure":
    """Plot the `graph` of `result`."""
    # Matplotlib is optional, and slow to import.
    _require_matplotlib()
    from pfcausal.result.plot import draw_graph

    return draw_graph(result, graph, options)


def render_figure(
    result: ResultContent, graph: GraphName, options: PlotOptions, file_format: str
) -> bytes:
    """Return the figure from `draw_figure` as "png", "svg" or "pdf" bytes."""
    _require_matplotlib()
    from pfcausal.result.plot import render_plot

    return render_plot(result, graph, options, file_format)


def _require_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise InputError("A plot requires matplotlib: install pfcausal's `plot` extra.")


def _get_table_name(path: Path) -> str:
    """Return "matrix" for a file name such as graph.matrix.csv or matrix.csv."""
    return path.stem.lower().rpartition(".")[2]


def _build_table(result: ResultContent, table_name: str, pag: bool) -> pd.DataFrame:
    if table_name == "matrix":
        return result.matrix
    if table_name == "support" and result.support is not None:
        return _insert_columns(result.support, finished=result.finished)
    if pag:
        return result.pag.assign(tested=result.tested_pag is not None, finished=result.finished)
    edges = result.edge_records
    directed = [edge.directed for edge in edges]
    return _insert_columns(build_edge_table(edges), directed=directed, finished=result.finished)


def _insert_columns(table: pd.DataFrame, **columns: bool | list[bool]) -> pd.DataFrame:
    """Return `table` with `columns` inserted before `lag`."""
    index = table.columns.get_loc("lag")
    return table.iloc[:, :index].assign(**columns).join(table.iloc[:, index:])
