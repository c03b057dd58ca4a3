"""Read problems from a data directory, with the table reader of `pfcausal discover`."""

import csv
import errno
import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pfcausal
from pfcausal.data.declarations import resolve_declarations
from pfcausal.data.type_inference import fit_columns
from pfcausal.errors import InputError
from pfcausal.io.read import read_table
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.metrics.graph import is_dag


@dataclass(frozen=True)
class DataFiles:
    """The settings of a case whose source is "files".

    `edges`, `tiers`, `confounded`, `pairs` and `experiments` name files in the table's directory.
    The first three default to `edges.csv`, `tiers.csv` and `confounded.csv` if those exist, and
    an empty name disables them.

    Attributes:
        path: A table, a directory with `data.csv`, or a glob pattern that matches several.
        edges: The reference DAG, with the columns `cause` and `effect`.
        tiers: Temporal tiers, with the columns `variable` and `tier`.
        confounded: The pairs that have a latent confounder, with the columns `a` and `b`.
        pairs: The `cause`, `effect` and `weight` of each table, by its name in the column `pair`.
        experiments: Tables to pool with it, each mapped to its intervention targets, which are
            separated by semicolons.
        intervention_kind: "soft" or "hard".
        rows: The number of rows to use. Datasets from one file use consecutive blocks.
        max_rows: The row limit. A longer table is cut to its first rows if `series`, `time` or
            `group` is set, and otherwise to a fixed random sample in the file's order.
        randomized: The columns that were assigned at random.
        categories: The columns that hold category codes, or True for all columns.
        classes: Whether a numeric target with more than two values holds class codes.
        time, group: The columns that index the rows. They keep the values in the file.
        series: Whether `edges` is the graph of a time series, which can have cycles, self-loops
            and a column `lag`.
        user_options: For a user's table, the `columns` and `drop` of `read_table`, and the
            `knowledge` (a path), `types` and `na_values` of `discover`. `Problem.original` is then
            set, and `time` and `group` are only in that table.
    """

    path: str
    edges: str | None = None
    tiers: str | None = None
    confounded: str | None = None
    pairs: str = ""
    experiments: Mapping[str, str] = field(default_factory=dict)
    intervention_kind: str = "soft"
    rows: int | None = None
    categories: bool | Sequence[str] = False
    classes: bool = False
    # Defaults other than None are part of `Case.compute_digest`, which stored rows record.
    time: str | None = None
    group: str | None = None
    series: bool | None = None
    max_rows: int | None = None
    randomized: Sequence[str] | None = None
    user_options: Mapping[str, Any] | None = None

    def find_tables(self, data_directory: Path) -> list[Path]:
        """Return the tables in `data_directory` that match `path`, or raise `FileNotFoundError`."""
        literal = data_directory / self.path
        names = [self.path] if literal.exists() else glob.glob(self.path, root_dir=data_directory)
        if not names:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(literal))
        matches = (data_directory / name for name in names)
        return sorted(path / "data.csv" if path.is_dir() else path for path in matches)

    def list_files(self, data_directory: Path) -> list[Path]:
        """Return every file in `data_directory` that the case reads."""
        knowledge = self._get_options("knowledge").values()
        return [*map(Path, knowledge)] + [
            file
            for path in self.find_tables(data_directory)
            for file in (
                path,
                *self._find_annotations(path).values(),
                *(path.parent / name for name in self.experiments),
            )
        ]

    def read_problem(
        self, data_directory: Path, index: int, rng: np.random.Generator, has_target: bool
    ) -> Problem:
        """Read one dataset.

        Args:
            data_directory: The directory that `path` is relative to.
            index: The dataset's index. It cycles through the tables, then advances by blocks.
            rng: The generator that permutes the columns.
            has_target: Whether to split off the last column as a prediction target.

        Returns:
            The table, with its target or with the ground truth in the annotation files.
        """
        paths = self.find_tables(data_directory)
        block_index, path_index = divmod(index, len(paths))
        path = paths[path_index]
        annotations = self._find_annotations(path)
        targets = {path: ""} | {path.parent / k: v for k, v in self.experiments.items()}
        blocks = [self._limit_rows(self._read_block(file, block_index)) for file in targets]
        for file, block in zip(targets, blocks, strict=True):
            if set(block.columns) != set(blocks[0].columns):
                raise InputError(f"{file} must have the same columns as {path}.")

        edges, weight = _read_edges(annotations, path)
        confounded = _read_pairs(annotations.get("confounded"), "a", "b")
        referenced = {name for pair in (*(edges or ()), *confounded) for name in pair}
        raw = pd.concat(blocks, ignore_index=True)
        variables = set[str]()
        for source in self._get_options("knowledge").values():
            knowledge = pfcausal.Knowledge.from_object(source, list(raw.columns))
            # Raises `InputError` for a contradiction.
            knowledge.build_constraints(list(raw.columns))
            variables = set(map(str, knowledge.get_column_names()))
        table = self._convert_types(raw, referenced | variables, path)
        name = path.parent.name if path.stem == "data" else path.stem
        if has_target:
            return replace(self._split_target(table), name=name)

        # Published tables often list causes first, which would reward tie-breaking by index.
        table = table.iloc[:, rng.permutation(table.shape[1])]
        problem = Problem(table, weight=weight, name=name, time=self.time, group=self.group)
        if self.user_options is not None:
            problem = self._add_original(problem, raw)
        if edges is not None and self.series:
            _require_columns(referenced, table.columns[problem.is_measured], "The edge list", path)
            problem = replace(
                problem,
                summary_edges=frozenset((a, b) for a, b in edges if a != b),
                lagged_edges=_read_lagged_edges(annotations.get("edges")),
            )
        elif edges is not None:
            problem = replace(problem, dag=(dag := _build_dag(edges, table.columns, path)))
            if "confounded" in annotations:
                problem = replace(problem, full_dag=_add_latents(dag, confounded, table, path))
        if "tiers" in annotations:
            tiers = _read_tiers(annotations["tiers"])
            _require_columns(tiers.index, blocks[0].columns, annotations["tiers"].name, path)
            problem = replace(problem, tiers=tiers.reindex(table.columns).to_numpy())
        if self.randomized:
            _require_columns(self.randomized, table.columns, "`randomized`", path)
            problem = replace(problem, randomized=tuple(self.randomized))
        if self.experiments:
            target_names = filter(None, ";".join(targets.values()).split(";"))
            _require_columns(target_names, table.columns, "An experiment", path)
            row_targets = np.repeat(list(targets.values()), list(map(len, blocks))).tolist()
            problem = replace(
                problem, interventions=row_targets, intervention_kind=self.intervention_kind
            )
        return problem

    def _get_options(self, *names: str) -> dict[str, Any]:
        options = self.user_options or {}
        return {name: options[name] for name in names if options.get(name)}

    def _add_original(self, problem: Problem, raw: pd.DataFrame) -> Problem:
        index_names = {"time": self.time, "group": self.group}
        options = self._get_options("knowledge", "types", "na_values")
        options |= {key: name for key, name in index_names.items() if name}
        original = raw[list(dict.fromkeys([*problem.table, *raw]))]
        return replace(problem, original=original, options=options, time=None, group=None)

    def _find_annotations(self, table_path: Path) -> dict[str, Path]:
        paths = {}
        for role in ("edges", "tiers", "confounded", "pairs"):
            name, default = getattr(self, role), table_path.with_name(f"{role}.csv")
            if name or (name is None and default.exists()):
                paths[role] = table_path.parent / name if name else default
        return paths

    def _read_block(self, path: Path, block_index: int) -> pd.DataFrame:
        table = read_table(path, **self._get_options("columns", "drop")).rename(columns=str)
        if self.rows is None:
            return table
        if len(table) < (block_index + 1) * self.rows:
            raise InputError(
                f"{path} has {len(table)} rows, too few for block {block_index + 1} of "
                f"{self.rows} rows. Lower the case's `rows` or `tables`."
            )
        return table.iloc[block_index * self.rows : (block_index + 1) * self.rows]

    def _limit_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """The first rows of a sorted file would be a biased sample of independent rows."""
        if self.max_rows is None or len(table) <= self.max_rows:
            return table
        if self.series or self.time or self.group:
            return table.iloc[: self.max_rows]
        indices = np.random.default_rng(0).choice(len(table), self.max_rows, replace=False)
        return table.iloc[np.sort(indices)]

    def _convert_types(self, raw: pd.DataFrame, referenced: set[str], path: Path) -> pd.DataFrame:
        """Drop constants, dates and identifiers, unless in `referenced`, `time` or `group`."""
        categorical = raw.columns if self.categories is True else self.categories or ()
        _require_columns(categorical, raw.columns, "`categories`", path)
        index_names = list(filter(None, (self.time, self.group)))
        _require_columns(index_names, raw.columns, "`time` or `group`", path)
        columns = {}
        declared = self._get_options("types", "na_values")
        declarations = resolve_declarations(
            list(raw), declared.get("types"), declared.get("na_values")
        )
        fitted = fit_columns(raw, declarations)
        for name, parsed in zip(raw.columns, fitted, strict=True):
            if name in index_names and self.user_options is not None:
                continue
            if name in index_names:
                numbers = pd.to_numeric(raw[name], errors="coerce")
                columns[name] = numbers if numbers.nunique() == raw[name].nunique() else raw[name]
            elif name in referenced or not parsed.encoding.exclusion:
                is_categorical = parsed.encoding.nominal or name in categorical
                columns[name] = pd.Series(parsed.values).astype(
                    "category" if is_categorical else float
                )
        return pd.DataFrame(columns)

    def _split_target(self, table: pd.DataFrame) -> Problem:
        features, target = table.iloc[:, :-1], table.iloc[:, -1]
        is_classification = self.classes or target.dtype == "category" or target.nunique() == 2
        values = pd.factorize(target, sort=True)[0] if is_classification else target.to_numpy()
        mask = target.notna().to_numpy()
        return Problem(features[mask], target=values[mask], is_classification=is_classification)


def _read_annotation(path: Path, *column_names: str, optional: Sequence[str] = ()) -> pd.DataFrame:
    """Read every field as text: a variable can have a name such as "NA" or "01"."""
    try:
        table = pd.read_csv(
            path, sep=None, engine="python", dtype=str, na_filter=False, encoding="utf-8-sig"
        )
    except (ValueError, csv.Error) as error:
        raise InputError(f"Cannot read {path}. Save it as CSV in UTF-8. ({error})") from error
    table = table.fillna("").map(str.strip).rename(columns=lambda name: name.strip().lower())
    if not set(column_names) <= set(table.columns):
        raise InputError(f"{path} needs a header with the columns {', '.join(column_names)}.")
    return table.loc[(table != "").any(axis=1)].filter([*column_names, *optional])


def _read_pairs(path: Path | None, first_column: str, second_column: str) -> list[list[str]]:
    return _read_annotation(path, first_column, second_column).to_numpy().tolist() if path else []


def _read_edges(
    annotations: Mapping[str, Path], table_path: Path
) -> tuple[list[list[str]] | None, float]:
    """Return the reference edges, or None if there is no reference, and the dataset's weight."""
    if path := annotations.get("pairs"):
        pairs = _read_annotation(path, "pair", "cause", "effect", "weight")
        matches = pairs[pairs["pair"] == table_path.stem].to_numpy()
        if len(matches) != 1:
            raise InputError(f"{path} must have exactly one row for {table_path.stem!r}.")
        _, cause, effect, weight = matches[0]
        return [[cause, effect]], float(weight)
    path = annotations.get("edges")
    return (_read_pairs(path, "cause", "effect") if path else None), 1.0


def _read_lagged_edges(path: Path | None) -> frozenset[tuple[str, str, int]] | None:
    """Return the edges between different columns, or None if the file has no column `lag`."""
    if not path or "lag" not in (
        edges := _read_annotation(path, "cause", "effect", optional=["lag"])
    ):
        return None
    if not edges["lag"].str.isdecimal().all():
        raise InputError(f"Each value in the column lag of {path} must be an integer, 0 or more.")
    return frozenset((a, b, int(lag)) for a, b, lag in edges.to_numpy() if a != b)


def _read_tiers(path: Path) -> pd.Series:
    tiers = pfcausal.Knowledge.read(path).tiers
    return pd.Series({str(name): k for k, tier in enumerate(tiers) for name in tier}, dtype=float)


def _require_columns(names: Iterable[str], columns: pd.Index, subject: str, path: Path) -> None:
    if unknown := sorted(set(names) - set(columns)):
        raise InputError(f"{subject} names {unknown}, but {path} has no such column.")


def _build_dag(edges: list[list[str]], columns: pd.Index, path: Path) -> np.ndarray:
    _require_columns((name for edge in edges for name in edge), columns, "The edge list", path)
    dag = np.zeros((len(columns),) * 2, dtype=int)
    for cause, effect in edges:
        dag[columns.get_loc(cause), columns.get_loc(effect)] = 1
    if not is_dag(dag):
        raise InputError(f"The edge list of {path} has a cycle. List each edge once, as a DAG.")
    return dag


def _add_latents(
    dag: np.ndarray, pairs: list[list[str]], table: pd.DataFrame, path: Path
) -> np.ndarray:
    """Append one latent parent for each pair, which preserves all observed d-separations."""
    full_dag = np.pad(dag, (0, len(pairs)))
    for latent, pair in enumerate(pairs, len(dag)):
        _require_columns(pair, table.columns, "The list of confounded pairs", path)
        full_dag[latent, table.columns.get_indexer(pair)] = 1
    return full_dag
