"""The argument parser of the `pfcausal` command."""

import argparse
from collections.abc import Callable
from pathlib import Path

import pfcausal

SCORE_NETWORKS = ("regressor", "classifier")
_FDR_HELP = "false discovery rate at which the independence test admits edges (default: 0.05)"


def build_parser() -> argparse.ArgumentParser:
    """Return the parser. It stores the name of the subcommand in `command`."""
    parser = argparse.ArgumentParser(prog="pfcausal", description=pfcausal.__doc__)
    parser.add_argument("--version", action="version", version=f"pfcausal {pfcausal.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    look = commands.add_parser("look", help="show each column's inferred type, with no search")
    _add_input_options(look)
    _add_dependence_options(look)

    discover = commands.add_parser("discover", help="learn a causal graph of a table's columns")
    _add_input_options(discover)
    _add_output_options(discover)
    _add_knowledge_option(discover)
    _add_dependence_options(discover)
    add = discover.add_argument_group("interventional data").add_argument
    add(
        "--interventions",
        metavar="NAME",
        help="the column that names each row's intervened variables, separated by semicolons",
    )
    add("--intervention-kind", choices=["hard", "soft"], help="default: hard")
    add = discover.add_argument_group("stability selection").add_argument
    add("--subsamples", type=int, metavar="N", help="repeat the search on N subsamples")
    add(
        "--jobs",
        "--n-jobs",
        dest="n_jobs",
        type=int,
        metavar="N",
        help="search N subsamples in parallel",
    )
    add("--scheduler", metavar="ADDRESS", help="search the subsamples on this Dask cluster")
    add = discover.add_argument_group("search").add_argument
    add(
        "--time-budget",
        type=float,
        metavar="SECONDS",
        help="stop after this time, with the best graph so far",
    )
    add("--max-parents", type=int, metavar="N", help="maximum number of parents of a column")
    add("--model", help="bundled (default), bundled:DIR, tabpfn, tabpfn:VERSION or tabpfn:PATH")
    add("--search", help="order (default), ges (the PF-GES paper's) or ges-first (its ablation)")
    add("--fdr", type=float, help=_FDR_HELP)
    add(
        "--threshold",
        type=float,
        help="minimum score difference of an edge, in nats (default: automatic)",
    )
    add("--prior", type=float, help="weight of the graph prior's complexity penalty")
    add("--folds", type=int, help="cross-validation folds (default: 5)")
    _add_run_options(discover)

    show = commands.add_parser("show", help="print, draw or convert a saved result")
    show.add_argument("file", type=Path, help="a .json file from discover")
    show.add_argument(
        "--consensus", action="store_true", help="use the majority graph of the subsamples"
    )
    add_exclusive = _add_output_options(show)
    add_exclusive(
        "--explain", nargs=2, metavar="NAME", help="say why two columns have an edge or have none"
    )
    add_exclusive(
        "--methods", action="store_true", help="print a methods paragraph with its references"
    )

    order = commands.add_parser("order", help="learn a causal order and a graph with TabOrder")
    _add_input_options(order)
    _add_knowledge_option(order)
    _add_dependence_options(order)
    add = order.add_argument
    add("--json", action="store_true", help="print the order and graph as JSON")
    add("--fdr", type=float, help=_FDR_HELP)
    add("--no-refine", action="store_true", help="keep the order of the single forward pass")
    add("--no-prune", action="store_true", help="print only the order, without a graph")
    _add_run_options(order)

    impute = commands.add_parser("impute", help="impute a table's missing values")
    _add_input_options(impute)
    add = impute.add_argument
    add("-o", "--output", type=Path, required=True, help="a .csv, .tsv or .parquet file")
    add(
        "--ordered",
        action="store_true",
        help="impute each column only from its predecessors in a learned causal order",
    )
    _add_run_options(impute)

    train = commands.add_parser(
        "train", help="train the bundled networks, or resume their training"
    )
    add = train.add_argument
    add("output_directory", type=Path, help="the directory for checkpoints and weights")
    add(
        "--network",
        choices=[*SCORE_NETWORKS, "edge", "taborder", "taborder-paper", "taborder-published"],
        help="default: the score's regressor and classifier",
    )
    add("--steps", type=int, help="steps in each stage (default: those of the recipe)")
    add("--tables", type=int, help="tables to store for edge or TabOrder (default: the recipe's)")
    add("--start-from", type=Path, metavar="DIR", help="initialize from this directory's weights")
    _add_run_options(train)
    return parser


def _add_input_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("table")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add(
        "file",
        nargs="?",
        type=Path,
        help="delimited text, a workbook, or a Parquet, Stata, SPSS or SAS file; may be compressed",
    )
    add("--example", action="store_true", help="use the bundled light-tunnel table")
    add = group.add_argument
    add("--no-header", action="store_true", help="the first row holds data, not names")
    add("--header-row", type=int, metavar="N", help="the row of column names (default: detected)")
    add("--encoding", help="the text encoding, such as cp1252 (default: utf-8)")
    add(
        "--separator",
        type=_parse_separator,
        metavar="CHARACTER",
        help="the character between cells, or 'tab' (default: detected)",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' (default: inferred)")
    add(
        "--na-values",
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]VALUE",
        help="values that mean missing, in all columns or in the named one",
    )
    add("--transpose", action="store_true", help="the file has one row per variable")
    add("--counts", metavar="NAME", help="the column with each row's number of observations")
    add("--sheet", metavar="NAME", help="the workbook's sheet (default: the only one with a table)")
    add("--columns", nargs="+", action="extend", metavar="NAME", help="use only these columns")
    add(
        "--drop",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="exclude these columns",
    )
    add_type_options(add)


def add_type_options(add: Callable[..., object]) -> None:
    """Define `--type` and `--levels` with `add`, the `add_argument` of a parser or a group."""
    add(
        "--type",
        dest="types",
        type=_parse_type_option,
        action="append",
        default=[],
        metavar="NAME=TYPE",
        help="numeric, ordinal, nominal or ignore; may be repeated",
    )
    add(
        "--levels",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "LEVEL"),
        help="make a column of labels ordinal, lowest level first; may be repeated",
    )


def _add_dependence_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("time series and groups").add_argument
    add("--time", metavar="NAME", help="the column of dates or counters (default: detected)")
    add("--group", metavar="NAME", help="the column of each row's unit (default: detected)")
    add("--max-lag", type=int, metavar="N", help="the longest lag (default: chosen from the data)")
    add(
        "--no-detect-dependence",
        dest="detect_dependence",
        action="store_false",
        help="do not test for a time or a group that is not given",
    )


def _parse_separator(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text


def _parse_type_option(text: str) -> tuple[str, str]:
    """Split the argument NAME=TYPE of --type."""
    name, _, kind = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"write NAME=TYPE, as in site=nominal, not {text!r}")
    return name, kind


def _add_output_options(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Return the `add_argument` of the mutually exclusive options that select what is printed."""
    group = parser.add_argument_group("output")
    add, add_exclusive = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add_exclusive("--json", action="store_true", help="print the result as JSON")
    add(
        "--pag",
        action="store_true",
        help="print and write the partial ancestral graph, which allows for latent confounders",
    )
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="also write .json (all of the result), .png, .svg, .pdf, .graphml, .dot, .dagitty, "
        ".csv (the edges), .matrix.csv, .support.csv or .pag.csv; also .cpdag.png, "
        ".window.png for a time series, and the like; may be repeated",
    )
    return add_exclusive


def _add_knowledge_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--knowledge",
        type=Path,
        metavar="FILE",
        help="background knowledge: TOML or JSON with tiers, required and forbidden, "
        "or a variable,tier CSV",
    )


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--device", default="cpu", help="cpu (default) or cuda")
