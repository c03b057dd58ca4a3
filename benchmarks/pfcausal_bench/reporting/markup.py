"""Format tables as Markdown and LaTeX, with every label escaped."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from pfcausal_bench.reporting.tables import Entry, ReportTable

# pandas escapes only the first four entries.
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, LaTeX would parse these two as its arguments.
    "[": "{[}",
    "*": "{*}",
    "→": r"$\to$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "≥": r"$\geq$",
    "²": r"$^2$",
}


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _escape_markdown(text: str) -> str:
    # An underscore inside a word is not markup.
    pattern = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(pattern, r"\\\g<0>", _collapse_whitespace(text))


def _escape_latex(text: str) -> str:
    return _collapse_whitespace(text).translate(str.maketrans(_LATEX_ESCAPES))


def _format_entry(entry: Entry, bold_template: str) -> str:
    mean = bold_template % entry.mean if entry.is_best else entry.mean
    parts = [mean, entry.interval and f"({entry.interval})", entry.note and f"[{entry.note}]"]
    return " ".join(filter(None, parts))


def _build_frame(
    table: ReportTable, escape: Callable[[str], str], bold_template: str
) -> pd.DataFrame:
    rows = [
        [escape(label), *(_format_entry(entry, bold_template) for entry in entries)]
        for label, entries in zip(table.row_labels, table.entries, strict=True)
    ]
    return pd.DataFrame(rows, columns=list(map(escape, [table.caption, *table.column_labels])))


def format_markdown_table(table: ReportTable) -> str:
    """Format `table` as a pipe table, with the caption in its first header cell."""
    alignments = ["left", *["right"] * len(table.column_labels)]
    frame = _build_frame(table, _escape_markdown, "**%s**")
    return frame.to_markdown(index=False, colalign=alignments, disable_numparse=True)


def format_latex_table(table: ReportTable) -> str:
    """Format `table` as a `tabular` environment that requires the booktabs package."""
    styler = _build_frame(table, _escape_latex, r"\textbf{%s}").style.hide()
    return styler.to_latex(column_format="l" + "r" * len(table.column_labels), hrules=True).strip()


class Markup(NamedTuple):
    """The formatters of a markup language, and the name of its file in the output directory."""

    format_heading: Callable[[str], str]
    format_table: Callable[[ReportTable], str]
    file_name: str


MARKUPS = {
    "markdown": Markup(
        lambda text: f"## {_escape_markdown(text)}", format_markdown_table, "tables.md"
    ),
    "latex": Markup(
        lambda text: f"% {_collapse_whitespace(text)}", format_latex_table, "tables.tex"
    ),
}
