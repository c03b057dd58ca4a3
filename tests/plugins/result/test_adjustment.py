from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dowhy import CausalModel

from pfcausal import InputError, Knowledge, Result, discover
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.graph.marks import Mark
from pfcausal.graph.pdag import PDAG
from pfcausal.result.adjustment import select_adjustment
from pfcausal.result.edge import Edge
from pfcausal.result.graphs import WindowNode
from pfcausal.result.pag import PAGEdge
from pfcausal.result.result import build_result

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def estimate_effect(inputs):
    model = CausalModel(**inputs)
    return model.estimate_effect(model.identify_effect(), "backdoor.linear_regression").value


def get_covariates(inputs):
    return set(inputs["graph"].pred[inputs["treatment"]])


@pytest.fixture
def study():
    """`z` confounds `t` and `y`, `m` mediates half of the effect of 1, and `c` is a collider."""
    z, t, m, y, c = np.random.default_rng(0).normal(size=(5, 2000))
    t += z
    m += t
    y += 0.5 * t + 0.5 * m + z
    return pd.DataFrame({"z": z, "t": t, "m": m, "y": y, "c": c + t + y})


def test_weak_confounders_that_the_search_misses_are_adjusted_for():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 8))).add_prefix("z")
    shared = 0.12 * data.sum(axis=1)
    data["t"] = shared + rng.normal(size=200)
    data["y"] = shared + 0.05 * data.t + rng.normal(size=200)
    confounders = list(data.columns[:8])
    result = discover(data, knowledge=Knowledge(tiers=[confounders, ["t"], ["y"]]))
    assert result.dag.in_degree["t"] < 4
    assert not nx.has_path(result.dag, "t", "y")
    design = data.drop(columns="y").assign(intercept=1)
    expected = np.linalg.lstsq(design, data.y)[0][8]
    assert estimate_effect(result.build_dowhy_inputs(data, "t", "y")) == pytest.approx(expected)


def test_tiers_alone_select_the_set_in_a_loaded_result(study, build_graph_result, tmp_path):
    tiers = [["z"], ["t"], ["m"], ["y", "c"]]
    build_graph_result(study, "", tiers=tiers).save(tmp_path / "r.json")
    inputs = Result.load(tmp_path / "r.json").build_dowhy_inputs(study, "t", "y")
    assert get_covariates(inputs) == {"z"}
    assert estimate_effect(inputs) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(
    "knowledge",
    [
        {"tiers": [["t"], ["y"]]},
        {"exogenous": ["t"]},
        {"required": [("t", "y")]},
        {"forbidden": [("y", "t")]},
    ],
)
def test_effects_in_the_graph_are_omitted_with_a_warning(study, build_graph_result, knowledge):
    result = build_graph_result(study, "t -> y, t -> m, y -> c", **knowledge)
    with pytest.warns(UserWarning, match="Not adjusted for.*'m', 'c'.*earlier tier"):
        inputs = result.build_dowhy_inputs(study, "t", "y")
    assert get_covariates(inputs) == {"z"}


def test_a_direction_and_a_confounder_from_the_search_give_warnings(study, build_graph_result):
    result = build_graph_result(study[["z", "t", "y"]], "t -> y, z -> y")
    result = replace(result, tested_pag=(PAGEdge("y", "t", Mark.ARROW, Mark.ARROW),))
    with (
        pytest.warns(UserWarning, match="Only the search puts 't' before 'y'.*tiers"),
        pytest.warns(UserWarning, match="'t' <-> 'y': a latent confounder"),
    ):
        assert get_covariates(result.build_dowhy_inputs(study, "t", "y")) == {"z"}


@pytest.mark.parametrize(
    ("edges", "tiers", "message"),
    [
        ("t -- y", [], "between 't' and 'y' is not established"),
        ("t ~> y", [], "between 't' and 'y' is not established"),
        ("t ?> y", [], "between 't' and 'y' is not established"),
        ("t -- m, m -- y", [], "between 't' and 'y' is not established"),
        ("z -> t", [], "between 't' and 'y' is not established"),
        ("t <- y", [], "outcome causes the treatment: 'y' -> 't'"),
        ("y -> m, m -> t", [], "outcome causes the treatment: 'y' -> 'm' -> 't'"),
        ("", [["y"], ["t"]], "'y' is in tier 1, before 't' in tier 2"),
        ("t -- z, z -> y, t -> y", [["t", "z"], ["y"]], "between 't' and 'z' is not"),
        ("z ?> t, z -> y, t -> y", [], "between 't' and 'z' is not"),
        ("t ~> m, m -> y, t -> y", [], "between 't' and 'm' is not"),
        ("t -> y, y ?> c", [], "between 't' and 'c' is not"),
        ("t -> y, t -> m, m -> z, t <- z", [], "between 't' and 'z', 'm' is not"),
    ],
)
def test_an_open_or_reversed_direction_is_refused(study, build_graph_result, edges, tiers, message):
    result = build_graph_result(study, edges, tiers=tiers)
    with pytest.raises(InputError, match=f"{message}.*tiers"):
        result.build_dowhy_inputs(study, "t", "y")


def test_a_confounder_that_is_established_against_the_dag_is_adjusted_for(
    study, build_graph_result
):
    data = study[["z", "t", "y"]]
    result = build_graph_result(data, "t <- z, z => y, t => y", tiers=[["t", "z"], ["y"]])
    assert get_covariates(result.build_dowhy_inputs(data, "t", "y")) == {"z"}


def test_experiments_are_adjusted_for_unless_they_set_the_outcome(build_graph_result):
    t, y = np.random.default_rng(0).normal(size=(2, 900))
    targets = np.resize(["", "t", "y"], 900)
    t += 3 * (targets == "t")
    # The effect is 1, and the experiment on `t` has a batch effect.
    y += np.where(targets == "y", 0, t) + 5 * (targets == "t")
    data = pd.DataFrame({"t": t, "y": y, "set": targets})
    result = build_graph_result(data[["t", "y"]], "t => y", tiers=[["t"], ["y"]])
    result.settings.update(interventions="set", intervention_kind="hard")
    with pytest.warns(UserWarning, match="300 of 900 rows are omitted.*: 'y'"):
        inputs = result.build_dowhy_inputs(data, "t", "y")
    assert get_covariates(inputs) == {"(experiment)"}
    assert estimate_effect(inputs) == pytest.approx(1, abs=0.1)
    for invalid_data, message in [
        (data.drop(columns="set"), "lacks the column 'set'"),
        (data[targets == "y"], "300 of 300 rows are omitted"),
        (data.assign(t=1 * (targets == "t"))[targets != "y"], "constant within each experiment"),
    ]:
        with pytest.raises(InputError, match=message):
            result.build_dowhy_inputs(invalid_data, "t", "y")


def test_each_set_is_valid_in_the_dag_behind_a_cpdag(study):
    table, names, accepted_count = preprocess_table(study), list(study), 0
    for seed in range(400):
        rng = np.random.default_rng(seed)
        pairs = [pair for pair in combinations(rng.permutation(5), 2) if rng.random() < 0.5]
        cpdag = PDAG.create_empty(5).replace_edges(pairs).to_cpdag()
        edges = [
            Edge(names[a], names[b], "known" if a in cpdag.parents[b] else "undecided")
            for a, b in pairs
        ]
        result = build_result(table, edges, {})
        try:
            adjustment = select_adjustment(result, WindowNode("t", 0), WindowNode("y", 0))
        except InputError:
            continue
        accepted_count += 1
        dag, covariates = result.dag, {node.column for node in adjustment.covariates}
        assert covariates.isdisjoint(nx.descendants(dag, "t"))
        dag.remove_edges_from(list(dag.out_edges("t")))
        assert nx.is_d_separator(dag, "t", "y", covariates)
    assert accepted_count > 20


def test_the_tier_of_one_indicator_applies_to_its_group(study, build_graph_result):
    sites = pd.get_dummies(np.resize(list("abc"), len(study)), prefix="site", dtype=int)
    data = study[["t", "y"]].join(sites)
    result = build_graph_result(data, "", tiers=[["site_b"], ["t"], ["y"]])
    assert get_covariates(result.build_dowhy_inputs(data, "t", "y")) == set(sites)
    assert get_covariates(result.build_dowhy_inputs(data, "site_c", "y")) == set()
    with pytest.raises(InputError, match="indicators of one variable"):
        result.build_dowhy_inputs(data, "site_a", "site_b")
    result = build_graph_result(data, "", tiers=[["y"], ["t"]], exogenous=["t"])
    assert get_covariates(result.build_dowhy_inputs(data, "t", "site_b")) == {"y"}


def test_text_cells_and_incomplete_rows_give_an_estimate(study, build_graph_result):
    data = study[["z"]].assign(t=(study.t > 0).astype(int), y=study.y)
    result = build_graph_result(data, "", tiers=[["z"], ["t"], ["y"]])
    expected = estimate_effect(result.build_dowhy_inputs(data[100:], "t", "y"))
    cells = data.astype(str)
    cells.loc[:99, "y"] = None
    with pytest.warns(UserWarning, match=r"100 of 2000 rows are incomplete.*'y' \(100\)"):
        assert estimate_effect(result.build_dowhy_inputs(cells, "t", "y")) == pytest.approx(
            expected
        )
    cells.loc[100:, "z"] = None
    with pytest.raises(InputError, match=r"0 complete rows.*'z' \(1900\).*imputed"):
        result.build_dowhy_inputs(cells, "t", "y")
