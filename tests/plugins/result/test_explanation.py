from dataclasses import replace

import pandas as pd
import pytest

from pfcausal import InputError, Result
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.graph.marks import Mark
from pfcausal.result.pag import PAGEdge


def test_a_loaded_result_gives_the_statistics_and_the_tiers(result, names, tmp_path):
    a, b, c, *_ = names
    result.save(tmp_path / "r.json")
    text = Result.load(tmp_path / "r.json").explain_edge(c, a)
    assert text == result.explain_edge(a, c)
    assert text.splitlines() == [
        f"{a} -> {c} (known)",
        "  No edge probabilities: the result was saved without them.",
        f"  Evidence: 30.5 nats, the held-out log-likelihood ratio of {c!r} with and without "
        f"{a!r}, given {b!r}.",
        f"  Support: 100% of the subsamples have the adjacency, and 100% have {a!r} -> {c!r}.",
        f"  Direction: background knowledge, in which {a!r} is in tier 1, before {c!r} in tier 2.",
    ]


@pytest.mark.parametrize(
    ("edges", "knowledge", "expected"),
    [
        ("a -> b, c -> b", {}, "the v-structure 'a' -> 'b' <- 'c'"),
        ("a -> b, c => a", {}, "would form a v-structure 'c' -> 'a' <- 'b'"),
        ("a -> b, a => c, c => b", {}, "close a cycle with 'a' -> 'c' -> 'b'"),
        ("a -> b, c -- b", {}, "The reason: the Markov equivalence class."),
        ("a ~> b", {}, "not established, as no direction has a probability of at least 0.9"),
        ("a <- b", {}, "b -> a (established)\n  Probability: 0.93 that 'b' causes 'a', 0.02 for"),
        ("a <- b", {}, "Assuming no latent confounder: a -> b is compelled"),
        ("a => b", {}, "0.70 that the edge is confounded or spurious"),
        ("a -> b, b -> c, a <- c", {}, "not established, as it forms a directed cycle"),
        ("a -- b", {"linked": [("b", "a")]}, "the pair is linked"),
        ("a => b", {"required": [("a", "b")]}, "in which 'a' -> 'b' is required"),
        ("a => b", {"forbidden": [("b", "a")]}, "in which 'b' -> 'a' is forbidden"),
        ("a => b", {"exogenous": ["a"]}, "in which 'a' is exogenous"),
        ("", {"exogenous": ["a", "b"]}, "rules out both directions"),
        ("", {"forbidden": [("a", "b")]}, "one direction: 'a' -> 'b' is forbidden.\n  The search"),
        ("", {}, "No path connects them."),
        ("b -> c, c -> d, d -> a", {}, "directed path between them: 'b' -> 'c' -> 'd' -> 'a'."),
        ("a -- c, b -> c", {}, "shortest path between them: 'a' -- 'c' <- 'b'."),
    ],
)
def test_the_reason_follows_from_the_graph(
    collider, build_graph_result, edges, knowledge, expected
):
    text = build_graph_result(collider, edges, **knowledge).explain_edge("a", "b")
    assert expected in text
    assert not any(word in text for word in ("Evidence", "Support", "PAG", "nan"))


def test_an_absent_edge_has_its_support_and_the_parent_limit(result, names):
    a, b, c, d, e, _ = names
    assert "10% of the subsamples have the adjacency" in result.explain_edge(e, b)
    assert "no subsample has" in result.explain_edge(a, b)
    text = replace(result, settings={"max_parents": 2}).explain_edge(c, d)
    assert f"{c!r} is at the limit max_parents=2" in text
    assert f"{d!r} is at the limit" not in text


def test_nothing_is_claimed_of_an_excluded_column(result, names):
    first, second = result.explain_edge("id", names[0]).splitlines()
    assert "was not searched" in first
    assert "'id' is excluded" in second


def test_the_origin_of_the_graph_limits_the_claims(result, names):
    _, b, c, d, e, _ = names
    assert "majority graph" in result.consensus.explain_edge(b, c)
    assert "search stopped before" in replace(result, finished=False).explain_edge(d, e)
    experiment = replace(result, settings={"interventions": "arm"})
    assert "or the interventions" in experiment.explain_edge(b, c)


def test_the_pag_and_the_diagnostics_of_the_pair_are_listed(collider, build_graph_result):
    result = replace(
        build_graph_result(collider, "a -> b, c -> b"),
        tested_pag=(PAGEdge("a", "b", Mark.ARROW, Mark.ARROW),),
        diagnostics=[Diagnostic(DiagnosticCode.AMBIGUOUS_PARENT, ("a", "b", "c"))],
    )
    assert "PAG has a <-> b: a latent confounder" in result.explain_edge("a", "b")
    assert "ambiguous parent" in result.explain_edge("a", "b")
    assert result.explain_edge("c", "b").endswith("the PAG has no edge.")


def test_each_lag_is_explained(time_series_result):
    lines = time_series_result.explain_edge("flow", "level").splitlines()
    assert [line.removesuffix(" (lagged)") for line in lines if line[0] != " "] == [
        "flow(t-2) -> level",
        "flow(t-1) -> level",
        "level(t-1) -> flow",
    ]
    assert "time, as 'wind(t-1)' precedes 'wind'" in time_series_result.explain_edge("wind", "wind")
    text = time_series_result.explain_edge("rain", "level")
    assert "at the lags up to 3" in text
    assert "'rain' -> (lag 1) 'flow' -> (lag 1) 'level'" in text


def test_an_indicator_has_the_edges_of_its_group(collider, build_graph_result):
    sites = pd.get_dummies(pd.qcut(collider.a, 3, labels=list("xyz")), prefix="site", dtype=int)
    result = build_graph_result(sites.assign(b=collider.b), "site_x -- b")
    text = result.explain_edge("site_z", "b")
    assert text.startswith("site_x -- b")
    assert "encode one variable" in text
    with pytest.raises(InputError, match="both denote the variable 'site_x'"):
        result.explain_edge("site_y", "site_z")
    with pytest.raises(InputError, match="'site', which is not a column"):
        result.explain_edge("site", "b")
