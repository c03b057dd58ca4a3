"""The subcommands. Each imports its dependencies when it runs, so `--help` is fast."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pfcausal
from pfcausal.cli.console import print_json
from pfcausal.cli.parser import SCORE_NETWORKS

_DEPENDENCE_OPTIONS = ("time", "group", "max_lag", "detect_dependence")
_DISCOVER_OPTIONS = (
    *("model", "search", "fdr", "threshold", "prior", "folds", "seed", "device", "knowledge"),
    *("interventions", "intervention_kind", "max_parents", "time_budget", "subsamples", "n_jobs"),
    *_DEPENDENCE_OPTIONS,
)


def run_look(arguments: argparse.Namespace) -> None:
    """Print each column's inferred type."""
    from pfcausal.cli.inputs import read_observations
    from pfcausal.data.dependence.options import DependenceOptions
    from pfcausal.data.preprocessing import preprocess_table
    from pfcausal.result.text import format_table

    dependence = DependenceOptions(*(getattr(arguments, name) for name in _DEPENDENCE_OPTIONS))
    frame, types = read_observations(arguments), _get_types(arguments)
    print(format_table(preprocess_table(frame, complete=False, types=types, dependence=dependence)))


def run_discover(arguments: argparse.Namespace) -> None:
    """Learn a causal graph, print it and save it."""
    from pfcausal.cli.inputs import read_observations

    if arguments.scheduler and not arguments.subsamples:
        raise pfcausal.InputError("--scheduler runs subsamples, so it needs --subsamples N.")
    _check_outputs(arguments, bool(arguments.subsamples))
    table = read_observations(arguments)
    options = _get_given_options(arguments, _DISCOVER_OPTIONS)
    with _use_dask_backend(arguments.scheduler) if arguments.scheduler else nullcontext():
        result = pfcausal.discover(table, types=_get_types(arguments), **options)
    _output_result(result, arguments)
    if result.settings["interrupted"]:
        raise KeyboardInterrupt


@contextmanager
def _use_dask_backend(address: str) -> Iterator[None]:
    import joblib

    from pfcausal.integrations.dask import connect_to_scheduler

    with connect_to_scheduler(address), joblib.parallel_config(backend="dask"):
        yield


def run_show(arguments: argparse.Namespace) -> None:
    """Print or convert a saved result."""
    result = pfcausal.Result.load(arguments.file)
    if arguments.consensus:
        if result.consensus is None:
            raise pfcausal.InputError(f"{arguments.file} has no consensus: that needs subsamples.")
        result = result.consensus
    _check_outputs(arguments, result.support is not None)
    _output_result(result, arguments)


def _check_outputs(arguments: argparse.Namespace, has_support: bool) -> None:
    from pfcausal.result.files import check_output_path

    for path in arguments.output:
        check_output_path(path, *_get_input_paths(arguments), has_support=has_support)


def _output_result(result: "pfcausal.Result", arguments: argparse.Namespace) -> None:
    """Print `result` and save it to each output file, even if another of these fails."""
    failures = []
    try:
        if arguments.json:
            print_json(result.to_json())
        elif names := getattr(arguments, "explain", None):
            print(result.explain_edge(*names), flush=True)
        elif getattr(arguments, "methods", False):
            print(result.format_methods(), flush=True)
        else:
            print(result.format_pag() if arguments.pag else result, flush=True)
    finally:
        for path in arguments.output:
            try:
                result.save(path, pag=arguments.pag)
            except pfcausal.InputError as error:
                failures.append(str(error))
        if failures:
            raise pfcausal.InputError(" ".join(failures))


def run_order(arguments: argparse.Namespace) -> None:
    """Learn a causal order with TabOrder and print it."""
    from pfcausal.cli.inputs import read_observations

    table = read_observations(arguments)  # Before PyTorch loads, so that errors come quickly.
    from pfcausal.estimators.order_report import format_order, format_order_json

    prune, refine = not arguments.no_prune, not arguments.no_refine
    options = _get_given_options(arguments, ("fdr", "seed", "device", *_DEPENDENCE_OPTIONS))
    learner = pfcausal.TabOrder(prune, refine, types=_get_types(arguments), **options)
    learner.learn_graph(table, arguments.knowledge)
    if arguments.json:
        print_json(format_order_json(learner))
    else:
        print(format_order(learner))


def _get_given_options(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def run_impute(arguments: argparse.Namespace) -> None:
    """Impute missing values and write the table."""
    from pfcausal.cli.imputation import impute_file

    impute_file(arguments, _get_types(arguments))


def _get_input_paths(arguments: argparse.Namespace) -> list[Path]:
    return [path for name in ("file", "knowledge") if (path := getattr(arguments, name, None))]


def _get_types(arguments: argparse.Namespace) -> dict[Any, Any]:
    return dict(arguments.types) | {name: levels for name, *levels in arguments.levels}


def run_train(arguments: argparse.Namespace) -> None:
    """Train networks and print the paths of their weights."""
    if arguments.output_directory.exists() and not os.access(arguments.output_directory, os.W_OK):
        raise pfcausal.InputError(f"Cannot write to {arguments.output_directory}: it is read-only.")
    from pfcausal.training.recipes import train_network

    for network in [arguments.network] if arguments.network else SCORE_NETWORKS:
        options = arguments.steps, arguments.tables, arguments.seed, arguments.device
        print(train_network(network, arguments.output_directory, *options, arguments.start_from))


COMMANDS = {
    "look": run_look,
    "discover": run_discover,
    "show": run_show,
    "order": run_order,
    "impute": run_impute,
    "train": run_train,
}
