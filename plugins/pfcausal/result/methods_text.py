"""Write the methods paragraph of a paper from the settings and diagnostics of a result."""

from collections import Counter
from collections.abc import Iterator

from pfcausal.diagnostics.messages import format_exclusion_reason
from pfcausal.diagnostics.records import DiagnosticCode, find_exclusions
from pfcausal.result.classification import (
    DEFAULT_MIN_PROBABILITY,
    LEANING_PROBABILITY,
    STATUSES,
    classify_edges,
)
from pfcausal.result.content import ResultContent
from pfcausal.result.names import remove_control_characters
from pfcausal.result.text import format_count

_REFERENCES = {
    "(Gajewski and Olko, 2026)": (
        "Mateusz Gajewski and Mateusz Olko. Nonparametric Greedy Equivalence Search with "
        "Prior-Fitted Networks. Proceedings of Machine Learning Research 323, 2026."
    ),
    "(Xu, Mameche and Vreeken, 2026)": (
        "Sascha Xu, Sarah Mameche and Jilles Vreeken. Learning Causal Orderings for In-Context "
        "Tabular Prediction. NeurIPS, 2026. arXiv:2605.22335."
    ),
}
_SEARCHES = {
    "order": "pfcausal's own local search over causal orders",
    "ges": "greedy equivalence search",
    "ges-first": "greedy equivalence search that applies the first improving operator",
    "taborder": (
        "a causal order from a network that builds on TabOrder (Xu, Mameche and Vreeken, 2026), "
        "followed by a selection of each variable's parents"
    ),
}
# Named fields are `Diagnostic.values`, and `columns`, the list of its columns.
_DIAGNOSTIC_SENTENCES = {
    DiagnosticCode.ROWS_WITHOUT_INDEX: (
        "We dropped {dropped_count} of {row_count} rows that lacked a value in {columns}."
    ),
    DiagnosticCode.DUPLICATE_ROWS: "We dropped {duplicate_count} duplicates of {row_count} rows.",
    DiagnosticCode.ROWS_SAMPLED: "We used a sample of {sample_size} of the {row_count} rows.",
    DiagnosticCode.MISSING_VALUE_CODE: "In {columns}, {value:.10g} was treated as missing.",
    DiagnosticCode.MISSING_VALUE_LABEL: "In {columns}, {label!r} was treated as missing.",
    DiagnosticCode.INCOMPLETE_ROWS_USED: (
        "Values were missing in {incomplete_row_count} of {row_count} rows; the observed values of "
        "those rows were used."
    ),
    DiagnosticCode.INCOMPLETE_ROWS_DROPPED: (
        "We dropped {incomplete_row_count} of {row_count} rows that had missing values."
    ),
    DiagnosticCode.ONE_HOT_GROUP: "The indicators {columns} were one nominal variable.",
    DiagnosticCode.GROUPED_ROWS: (
        "The rows were analysed within the {group_count} groups of {columns}, adjusted for "
        "differences between groups."
    ),
    DiagnosticCode.GROUP_LEVEL_COLUMNS: (
        "The edges of the columns that were constant within groups ({columns}) rest on "
        "{group_count} observations."
    ),
    DiagnosticCode.BATCH_EFFECT: "The edges into {columns} were adjusted for the experiment.",
    DiagnosticCode.LATENT_CONFOUNDING: (
        "The graph left {pair_count} non-adjacent pairs dependent, which suggests latent "
        "confounders."
    ),
    DiagnosticCode.TEXT_NOTE: "{text}",
}
# Other sentences state these.
_DESCRIBED_EXCLUSIONS = (
    DiagnosticCode.TIME_INDEX,
    DiagnosticCode.GROUP_INDEX,
    DiagnosticCode.ONE_HOT_INDICATOR,
)
_LISTED_SETTINGS = ("refine", "threshold", "prior", "max_parents", "time_budget", "seed", "device")
_KNOWLEDGE_NOUNS = {
    "required": "required edge",
    "forbidden": "forbidden edge",
    "linked": "linked pair",
    "exogenous": "exogenous variable",
}


def format_methods(result: ResultContent) -> str:
    """Return the text that `Result.format_methods` describes."""
    sections = _describe_table, _describe_search, _describe_knowledge, _describe_graph
    paragraph = " ".join(sentence for describe in sections for sentence in describe(result))
    version = result.versions.get("pfcausal", "unknown")
    references = [
        f"The pfcausal contributors. pfcausal, version {version}. Software.",
        *(reference for citation, reference in _REFERENCES.items() if citation in paragraph),
    ]
    return "\n".join(map(remove_control_characters, [paragraph, "", "References", *references]))


def _describe_table(result: ResultContent) -> Iterator[str]:
    types, settings = list(result.column_types.values()), result.settings
    type_counts = ", ".join(f"{types.count(name)} {name}" for name in dict.fromkeys(types))
    yield (
        f"We learned a causal graph of {format_count(len(types), 'variable')} ({type_counts}) "
        f"from {result.rows} rows with pfcausal."
    )
    for column, exclusion in find_exclusions(result.diagnostics).items():
        if exclusion.code not in _DESCRIBED_EXCLUSIONS:
            yield f"The column {column!r} was excluded ({format_exclusion_reason(exclusion)})."
    for each in result.diagnostics:
        if template := _DIAGNOSTIC_SENTENCES.get(each.code):
            yield template.format_map(
                {**each.values, "columns": ", ".join(map(repr, each.columns))}
            )
    if result.max_lag:
        time = "the row order" if settings.get("time") is None else repr(settings["time"])
        yield (
            f"The rows were analysed as a time series along {time}, with lags of up to "
            f"{result.max_lag}, adjusted for trends and seasons."
        )
    elif settings.get("group") is None:
        yield "The rows were treated as independent."
    if (column := settings.get("interventions")) is not None:
        kind = settings.get("intervention_kind")
        yield f"The column {column!r} gave the targets of {kind} interventions."


def _describe_search(result: ResultContent) -> Iterator[str]:
    settings = result.settings
    if search := _SEARCHES.get(settings.get("search", "")):
        model = settings.get("model")
        model = (
            "pfcausal's own prior-fitted networks" if model == "bundled" else f"the model {model!r}"
        )
        yield (
            f"The search was {search}. As in PF-GES (Gajewski and Olko, 2026), the score was a "
            f"cross-validated likelihood, with {settings.get('folds')} folds and {model}."
        )
    if (fdr := settings.get("fdr")) is not None:
        yield (
            "A conditional independence test admitted weak edges at a nominal false discovery rate "
            f"of {fdr}."
        )
    options = [
        f"{key}={settings[key]}" for key in _LISTED_SETTINGS if settings.get(key) is not None
    ]
    if options:
        yield f"The other settings were {', '.join(options)}."


def _describe_knowledge(result: ResultContent) -> Iterator[str]:
    stored = result.settings.get("knowledge") or {}
    items = [
        format_count(len(stored[key]), noun)
        for key, noun in _KNOWLEDGE_NOUNS.items()
        if stored.get(key)
    ]
    if result.tiers:
        tiers = " before ".join(f"({', '.join(map(repr, tier))})" for tier in result.tiers)
        items.append(f"the temporal tiers {tiers}")
    yield (
        f"The background knowledge consisted of {'; '.join(items)}."
        if items
        else "No background knowledge was used."
    )


def _describe_graph(result: ResultContent) -> Iterator[str]:
    if not result.finished:
        yield "The run was stopped early, and the graph is the best one found until then."
    if subsample_count := result.settings.get("subsamples"):
        yield (
            f"For stability selection, the search was repeated on "
            f"{format_count(subsample_count, 'random subsample')}"
            + ("; we report their majority graph." if result.is_consensus else ".")
        )
    kinds = [edge.kind for edge in result.get_edges()]
    alternative = "" if result.settings.get("interventions") is None else " or interventions"
    counts = {
        f"directed by background knowledge{alternative}": kinds.count("known"),
        "directed by time": kinds.count("lagged"),
        f"compelled by the Markov equivalence class{alternative}": kinds.count("compelled"),
        "without an identified direction": kinds.count("preferred") + kinds.count("undecided"),
    }
    details = ", ".join(f"{count} {text}" for text, count in counts.items() if count)
    yield f"The graph has {format_count(len(kinds), 'edge')}" + (f": {details}." if kinds else ".")
    yield "It assumes acyclicity, faithfulness, no selection bias and no latent confounders."
    yield from _describe_probabilities(result)
    if result.tested_pag is not None:
        yield "We also computed a partial ancestral graph, which allows for latent confounders."
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    yield f"The software versions were {versions}."


def _describe_probabilities(result: ResultContent) -> Iterator[str]:
    edges = classify_edges(result.get_edges())
    if not edges:
        return
    if any("p_forward" in edge.statistics for edge in edges):
        yield (
            "Because these assumptions can fail, a network that was trained on searches of "
            "simulated tables, and calibrated on published data sets, "
            "gave each edge the probabilities of a causal effect in either "
            "direction, and of neither (a confounded or spurious edge). We call a direction "
            f"established if its probability is at least {DEFAULT_MIN_PROBABILITY} or background "
            f"knowledge fixes it, leaning if its probability is at least {LEANING_PROBABILITY}, "
            "and otherwise open."
        )
    else:
        known = "background knowledge or time" if result.max_lag else "background knowledge"
        yield (
            "No edge probabilities were computed, so we call a direction established only if "
            f"{known} fixes it, and otherwise open."
        )
    counts = Counter(edge.status for edge in edges)
    details = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
    yield f"The directions were: {details}."
