"""The `pfcausal-bench` command."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any

import pfcausal_bench
from pfcausal.cli.parser import add_type_options
from pfcausal.errors import PfcausalError


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="output directory, to which rows are added")
    add("--methods", nargs="+", default=(), metavar="NAME", help="methods to run; * is a wildcard")
    add("--time-limit", type=float, metavar="SECONDS", help="timeout of each run")
    add("--memory-limit", type=float, metavar="GB", help="resident memory limit of each run")
    add("--threads", type=int, metavar="N", help="thread count of each run")
    add("--jobs", type=int, metavar="N", help="concurrent runs (default: cores / threads)")
    add("--scheduler", metavar="ADDRESS", help="Dask scheduler to run on")
    add("--interpreters", metavar="FILE", help='TOML file of lines method = "path to python"')
    add("--again", action="store_true", help="discard and recompute the selected rows")
    add("--no-report", dest="report", action="store_false", help="write only results.csv")


def _add_table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("table", "as for `pfcausal discover`").add_argument
    lists: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    add("--knowledge", metavar="FILE", help="background knowledge, for pfcausal's methods")
    add("--columns", metavar="NAME", help="use only these columns", **lists)
    add("--drop", metavar="NAME", help="exclude these columns", **lists)
    add("--na-values", metavar="[NAME=]VALUE", help="values that mean missing", **lists)
    add_type_options(add)
    add("--time", metavar="NAME", help="the column of dates or counters (default: detected)")
    add("--group", metavar="NAME", help="the column of each row's unit (default: detected)")


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pfcausal-bench", description=pfcausal_bench.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, handler: Callable[..., int], text: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=text, description=text)
        subparser.set_defaults(handler=handler)
        return subparser

    run = add_command("run", _run_suite, "compute the missing and outdated rows of a suite")
    run.add_argument("suite", help="name of a shipped suite, or a TOML file")
    _add_run_options(run)
    run.add_argument("--data", metavar="DIR", help="data directory")
    run.add_argument("--sections", nargs="+", default=(), metavar="NAME", help="sections to run")
    run.add_argument("--cases", nargs="+", default=(), metavar="NAME", help="cases to run")
    run.add_argument("--tables", type=int, metavar="N", help="number of datasets for each case")
    run.add_argument("--first-seed", type=int, metavar="N", help="default: 10000; tune below it")

    compare = add_command("compare", _compare_methods, "compare methods on your own table")
    compare.add_argument("table", help="a file that `pfcausal discover` accepts")
    compare.add_argument("--edges", metavar="FILE", help="reference DAG, as cause,effect lines")
    _add_table_options(compare)
    _add_run_options(compare)

    listing = add_command("list", _print_listing, "list suites and methods, or a suite's sections")
    listing.add_argument("suite", nargs="?", help="suite whose sections to list")
    listing.add_argument("--interpreters", metavar="FILE", help="as for `run`")

    report = add_command(
        "report", _render_report, "rewrite a run's report, or print its tables or rows"
    )
    report.add_argument("out", metavar="DIR", help="output directory of the run")
    report.add_argument("--print", dest="markup", choices=["markdown", "latex", "csv"])
    report.add_argument("--sections", nargs="+", default=(), metavar="NAME", help="sections to use")
    report.add_argument("--tables", type=int, metavar="N", help="use each case's first N datasets")

    ablate = add_command("ablate", _run_ablation, "disable each search heuristic in turn")
    ablate.add_argument("--out", required=True, metavar="DIR", help="output directory")
    ablate.add_argument("--data", default="data", metavar="DIR", help="data directory")
    ablate.add_argument("--jobs", type=int, default=-1, metavar="N", help="concurrent datasets")

    calibrate = add_command("calibrate", _run_calibration, "calibrate the edge probabilities")
    calibrate.add_argument("--out", required=True, metavar="DIR", help="output directory")
    calibrate.add_argument("--data", default="data", metavar="DIR", help="data directory")
    calibrate.add_argument("--weights", metavar="DIR", help="default: the shipped networks")
    calibrate.add_argument("--jobs", type=int, default=-1, metavar="N", help="concurrent datasets")

    fetch = add_command("fetch", _fetch_dataset, "download a public dataset")
    fetch.add_argument("name", help="sachs, light_tunnel, cc18 or ctr23")
    fetch.add_argument("--data", default="data", metavar="DIR", help="data directory")
    fetch.add_argument("--server", metavar="URL", help="mirror to download from")
    return parser


def _print_summary(results: Any, out: str, report: bool) -> int:
    status_counts = results["status"].value_counts()
    summary = ", ".join(f"{count} {status}" for status, count in status_counts.items())
    if stale_count := results["code"].isin(["outdated", "unknown"]).sum():
        summary += f" ({stale_count} from outdated or unknown code)"
    print(f"{summary}. See {out}/results.csv" + (f" and {out}/report.html" if report else ""))
    return 0


def _run_suite(**options: Any) -> int:
    return _print_summary(pfcausal_bench.run(**options), options["out"], options["report"])


def _compare_methods(levels: list[list[str]], **options: Any) -> int:
    from pfcausal.cli.inputs import group_na_values
    from pfcausal.io.read import read_table

    options["types"] = dict(options["types"]) | {name: rest for name, *rest in levels}
    if options["na_values"]:
        table = read_table(
            options["table"], columns=options["columns"] or None, drop=options["drop"]
        )
        options["na_values"] = dict(group_na_values(options["na_values"], list(table)) or {})
    return _print_summary(pfcausal_bench.compare(**options), options["out"], options["report"])


def _print_listing(suite: str | None, interpreters: str | None) -> int:
    from pfcausal_bench.execution.listing import format_overview, format_suite_outline

    print(format_suite_outline(suite) if suite else format_overview(interpreters))
    return 0


def _render_report(
    out: str, markup: str | None, sections: Sequence[str], tables: int | None
) -> int:
    from pfcausal_bench.reporting.report import format_rows, format_tables

    if markup == "csv":
        print(format_rows(out, sections, tables), end="")
    elif markup:
        print(format_tables(out, markup, sections, tables))
    else:
        print(pfcausal_bench.write_report(out, sections, tables))
    return 0


def _run_ablation(**options: Any) -> int:
    from pfcausal_bench.ablation.runner import run_ablation

    print(run_ablation(**options).round(2).to_markdown())
    return 0


def _run_calibration(**options: Any) -> int:
    from pfcausal_bench.calibration import run_calibration

    print(run_calibration(**options).round(3).to_markdown())
    return 0


def _fetch_dataset(**options: Any) -> int:
    print(pfcausal_bench.fetch(**options))
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line.

    Args:
        arguments: The command-line arguments; by default `sys.argv[1:]`.

    Returns:
        0 once all runs are recorded, whatever their status; 2 on invalid input; 130 on Ctrl-C.
    """
    options = vars(_build_parser().parse_args(arguments))
    try:
        return options.pop("handler")(**options)
    except (PfcausalError, OSError) as error:
        print(f"pfcausal-bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Repeat the command, without --again, to resume.", file=sys.stderr)
        return 130
