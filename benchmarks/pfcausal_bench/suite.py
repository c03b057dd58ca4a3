"""Parse a suite: the methods to run on each case, and the layout of the report."""

import inspect
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from pfcausal.errors import InputError
from pfcausal.validation import validate_integer, validate_number
from pfcausal_adapters import Method, methods
from pfcausal_bench.data.case import FIRST_REPORTED_SEED, SOURCES, Case
from pfcausal_bench.fingerprint import hash_json
from pfcausal_bench.measurements import independence_tests, measurements
from pfcausal_bench.metrics.registry import METRICS
from pfcausal_bench.tasks import SIDE_INFORMATION, TASKS

SHIPPED_SUITES = {
    path.stem: path for path in sorted(Path(__file__).with_name("suites").glob("*.toml"))
}
CHANCE_METHODS = ("empty", "random-order")
PLOTS = ("time", "heat", "shifts", "reliability", "graphs")


@dataclass(frozen=True)
class Variant:
    """A method with fixed options.

    Attributes:
        name: The name in the suite and in the results.
        method: The name of the registered `Method`.
        label: The name in reports.
        options: Keyword arguments of the method.
        uses: The kinds of side information to pass to it, from `SIDE_INFORMATION`.
        grid: The values of options to tune. Held-out likelihood selects one combination.
        time_budget_from: The name of another variant of the section, whose wall time on the same
            dataset is passed as the option `time_budget`.
    """

    name: str
    method: str
    label: str
    options: dict[str, Any] = field(default_factory=dict)
    uses: Sequence[str] = ()
    grid: dict[str, list[Any]] = field(default_factory=dict)
    time_budget_from: str | None = None

    def expand_grid(self) -> list["Variant"]:
        """Return one variant for each combination in `grid`, or `[self]` without a grid."""
        return [
            replace(
                self,
                name=f"{self.name}[{','.join(f'{k}={v}' for k, v in point.items())}]",
                options=self.options | point,
                grid={},
            )
            for point in _list_combinations(self.grid)
            if point
        ] or [self]

    @property
    def digest(self) -> str:
        """A hash of `method`, `options`, `uses` and, if it is set, `time_budget_from`."""
        reference = filter(None, [self.time_budget_from])
        return hash_json(self.method, self.options, self.uses, *reference)


@dataclass(frozen=True)
class Section:
    """A part of a suite, which runs each of `methods` on each of `cases`.

    Attributes:
        name: The name for `--sections`.
        title, note: The heading and the introduction in the report.
        metrics: The keys of `METRICS` to tabulate.
        plots: Names from `PLOTS`, or case settings to draw curves over.
        quoted: Published values by label and metric, with one value for each case.
        tables, time_limit, threads: Overrides of the suite's values.
        pooled: By label, the names of cases whose datasets the tables also average together.
        pooled_only: Whether the tables omit the individual cases.
    """

    name: str
    cases: list[Case]
    methods: list[Variant]
    title: str = ""
    note: str = ""
    metrics: Sequence[str] = ()
    plots: Sequence[str] = ()
    quoted: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    tables: int | None = None
    time_limit: float | None = None
    threads: int | None = None
    pooled: dict[str, list[str]] = field(default_factory=dict)
    pooled_only: bool = False


@dataclass(frozen=True)
class Suite:
    """A parsed suite file.

    Attributes:
        tables: The default number of datasets for each case.
        first_seed: The seed of each simulated case's first dataset.
        time_limit, memory_limit, threads: The seconds, gigabytes and threads of each run.
    """

    name: str
    sections: list[Section]
    title: str = ""
    tables: int = 10
    first_seed: int = FIRST_REPORTED_SEED
    time_limit: float = 3600
    memory_limit: float = 8
    threads: int = 1


def get_all_methods() -> dict[str, Method]:
    """Return the registered methods and the measurement methods, by name."""
    extra_methods = (*measurements.METHODS, *independence_tests.METHODS)
    return methods() | {method.name: method for method in extra_methods}


def read_toml(path: Path) -> dict[str, Any]:
    """Return the content of the TOML file at `path`, or raise `InputError`."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def read_interpreters(source: str | Path | Mapping[str, str] | None) -> Mapping[str, str]:
    """Return the interpreter path by method name, from `source`: a mapping or a TOML file."""
    interpreters = read_toml(Path(source)) if isinstance(source, str | Path) else source or {}
    match_names(interpreters, get_all_methods(), "method")
    if not all(isinstance(python, str) for python in interpreters.values()):
        raise InputError('Give each interpreter as a path, such as sdcd = "envs/sdcd/bin/python".')
    return interpreters


def load_suite(name: str | Path) -> Suite:
    """Load the shipped suite called `name`, or else the TOML file at the path `name`."""
    path = SHIPPED_SUITES.get(str(name), Path(name))
    if not path.is_file():
        raise InputError(
            f"There is no suite {str(name)!r}. Give a TOML file, or one of {[*SHIPPED_SUITES]}."
        )
    return parse_suite(path.stem, read_toml(path))


def parse_suite(name: str, content: Mapping[str, Any]) -> Suite:
    """Parse and validate a suite.

    Args:
        name: The suite's name.
        content: The parsed TOML. It can refer to the cases and methods of catalog.toml.

    Returns:
        The suite, with names resolved to cases and variants.

    Raises:
        InputError: If `content` is invalid. The message names the section, case or method.
    """
    catalog, remaining = read_toml(Path(__file__).with_name("catalog.toml")), dict(content)
    registry = get_all_methods()
    with _add_error_context(f"Suite {name!r}"):
        cases = {
            case.name: case
            for family, settings in (catalog["cases"] | remaining.pop("cases", {})).items()
            for case in _expand_cases(family, settings)
        }
        variants = _parse_variants(registry, catalog["methods"] | remaining.pop("methods", {}))
        sections = [
            _parse_section(item, cases, variants, registry)
            for item in remaining.pop("sections", [])
        ]
        if not sections or len({section.name for section in sections}) < len(sections):
            raise InputError("it needs at least one [[sections]], each with a unique name")
        suite = Suite(name, sections, **_validate_keywords(Suite, remaining, name, sections))
        validate_settings(vars(suite))
        return suite


def validate_settings(settings: Mapping[str, Any]) -> None:
    """Raise `InputError` if a count or a limit in `settings` is out of range. None is valid."""
    for name, minimum in {"tables": 1, "threads": 1, "jobs": 1, "latent": 0, "max_rows": 1}.items():
        if settings.get(name) is not None:
            validate_integer(name, settings[name], minimum)
    for name in ("time_limit", "memory_limit"):
        if settings.get(name) is not None:
            validate_number(name, settings[name])


def match_names(patterns: Iterable[str], names: Iterable[str], noun: str) -> list[str]:
    """Select names by pattern.

    Args:
        patterns: Names, in which `*` matches any text.
        names: The candidates.
        noun: What the names denote, for the error message.

    Returns:
        The distinct matches, in the order of `patterns`.

    Raises:
        InputError: If a pattern has no match.
    """
    names, matched = list(names), list[str]()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = list(filter(re.compile(re.escape(pattern).replace(r"\*", ".*")).fullmatch, names))
        if not matches:
            suggestions = get_close_matches(pattern, names) or names[:12]
            raise InputError(
                f"No {noun} is named {pattern!r}. Try {', '.join(map(repr, suggestions))}"
            )
        matched += matches
    return list(dict.fromkeys(matched))


@contextmanager
def _add_error_context(context: str) -> Iterator[None]:
    try:
        yield
    except (InputError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{context}: {error}") from error


def _validate_keywords(
    function: Callable[..., Any], settings: dict[str, Any], *arguments: Any
) -> dict[str, Any]:
    signature = inspect.signature(function)
    match_names(settings, list(signature.parameters)[len(arguments) :], "setting")
    signature.bind(*arguments, **settings)
    return settings


def _list_combinations(choices: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _expand_cases(family: str, settings: dict[str, Any]) -> Iterator[Case]:
    """Yield one case for each value of the list settings that `family` names in braces."""
    with _add_error_context(f"case {family!r}"):
        varied_names = match_names(re.findall(r"\{(\w+)[^}]*\}", family), settings, "setting")
        for values in _list_combinations({name: settings[name] for name in varied_names}):
            keywords: dict[str, Any] = {"source": "files"} | settings | values
            case_fields = {
                f.name: keywords.pop(f.name) for f in fields(Case)[2:] if f.name in keywords
            }
            case = Case(family.format(**values), family, settings=keywords, **case_fields)
            match_names([case.task], TASKS, "task")
            match_names([case.source], SOURCES, "source")
            # A simulator's first argument is the seed.
            _validate_keywords(
                SOURCES[case.source], keywords, *([] if case.source == "files" else [0])
            )
            validate_settings(case_fields | keywords)
            if not (0 <= case.missing < 1 and 0 <= (case.divergence or 0) <= 1):
                raise InputError("missing and divergence must be fractions, such as 0.2")
            yield case


def _parse_variants(registry: dict[str, Method], declared: dict[str, Any]) -> dict[str, Variant]:
    variants = {name: Variant(name, name, method.label) for name, method in registry.items()}
    for name, method in registry.items():
        if method.sparsity:
            grid = {method.sparsity.option: list(method.sparsity.grid)}
            tuned = Variant(f"{name}-tuned", name, f"{method.label}, tuned", grid=grid)
            variants[tuned.name] = tuned
    for name, settings in declared.items():
        with _add_error_context(f"method {name!r}"):
            keywords = _validate_keywords(Variant, {"label": name} | settings, name)
            variants[name] = Variant(name, **keywords)
            match_names([variants[name].method], registry, "method")
            match_names(variants[name].uses, SIDE_INFORMATION, "kind of side information")
    return variants


def _parse_section(
    settings: dict[str, Any],
    cases: dict[str, Case],
    variants: dict[str, Variant],
    registry: dict[str, Method],
) -> Section:
    with _add_error_context(f"section {settings.get('name')!r}"):
        _validate_keywords(Section, settings)
        validate_settings(settings)
        selected_cases = [cases[name] for name in match_names(settings["cases"], cases, "case")]
        if len(tasks := {case.task for case in selected_cases}) != 1:
            raise InputError(f"its cases must share one task, but have {sorted(tasks)}")
        task = TASKS[selected_cases[0].task]
        names = match_names(settings["methods"], variants, "method")
        names += [name for name in CHANCE_METHODS if task.kind == "structure" and name not in names]
        for variant in map(variants.__getitem__, names):
            if registry[variant.method].kind != task.kind:
                raise InputError(f"{variant.name!r} is not a method for {selected_cases[0].task}")
            if variant.grid and not all(case.held_out for case in selected_cases):
                raise InputError(f"{variant.name!r} is tuned, so each case needs `held_out` rows")
            if variant.time_budget_from:
                independent = [
                    name
                    for name in names
                    if not (variants[name].time_budget_from or variants[name].grid)
                ]
                match_names(
                    [variant.time_budget_from], independent, "untuned method of this section"
                )
        if len({variants[name].label for name in names}) < len(names):
            raise InputError("two of its methods have the same label")
        shared_settings = [
            name
            for name in selected_cases[0].parameters
            if all(name in c.parameters for c in selected_cases)
        ]
        case_names = [case.name for case in selected_cases]
        if conflicts := set(case_names) & set(settings.get("pooled", {})):
            raise InputError(f"the labels {sorted(conflicts)} in `pooled` are names of cases")
        resolved: dict[str, Any] = {
            "pooled": {
                label: match_names(patterns, case_names, "case of this section")
                for label, patterns in settings.get("pooled", {}).items()
            },
            "cases": selected_cases,
            "methods": [variants[name] for name in names],
            "metrics": match_names(settings.get("metrics", task.metrics), METRICS, "metric"),
            "plots": match_names(settings.get("plots", ()), [*PLOTS, *shared_settings], "plot"),
        }
        section = Section(**settings | resolved)
        for label, quoted_metrics in section.quoted.items():
            match_names(quoted_metrics, section.metrics, "metric of this section")
            if any(len(values) != len(selected_cases) for values in quoted_metrics.values()):
                raise InputError(
                    f"{label!r} must quote {len(selected_cases)} values, with nan if absent"
                )
        return section
