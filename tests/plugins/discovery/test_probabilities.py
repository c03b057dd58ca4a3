import numpy as np
import pandas as pd
import pytest

from pfcausal import Knowledge, Result, TabOrder, discover
from pfcausal_bench.generators import simulate, simulate_experiments

PROBABILITIES = ["p_forward", "p_reverse", "p_neither"]


def index_edges(result):
    return result.edges.set_index(["source", "target"])


def test_most_true_arrows_of_a_clean_simulation_are_established_and_survive_saving(tmp_path):
    table, dag = simulate(0, "ER", 8, 14)
    result = discover(table)
    assert np.allclose(result.edges[PROBABILITIES].sum(axis=1), 1)
    established = result.edges[result.edges.p_forward >= 0.9]
    assert len(established) >= 10
    assert all(dag[edge.source, edge.target] for edge in established.itertuples())
    result.save(tmp_path / "graph.json")
    assert Result.load(tmp_path / "graph.json").edges.equals(result.edges)


def test_linear_gaussian_children_of_a_latent_factor_get_no_established_arrow():
    rng = np.random.default_rng(0)
    edges = discover(rng.normal(size=(800, 1)) + 0.8 * rng.normal(size=(800, 5))).edges
    assert len(edges) >= 5
    assert edges[["p_forward", "p_reverse"]].max(axis=None) < 0.6
    assert edges.p_neither.mean() > max(edges.p_forward.mean(), edges.p_reverse.mean())


def test_knowledge_is_respected_exactly(collider):
    knowledge = Knowledge(tiers=[["d"], ["a", "b", "c"]], required=[("c", "a")])
    edges = index_edges(discover(collider, knowledge=knowledge))
    assert edges.loc[("c", "a"), PROBABILITIES].tolist() == [1, 0, 0]
    assert edges.loc[("d", "c"), "p_reverse"] == 0 < edges.loc[("d", "c"), "p_neither"]


@pytest.mark.parametrize("options", [{"search": "ges"}, {"threshold": 10}])
def test_an_unchecked_search_has_effects_but_no_probabilities(collider, options):
    edges = discover(collider, **options).edges
    assert edges[PROBABILITIES].isna().all(axis=None)
    assert (edges.effect > 0.4).all()


def test_only_the_refined_default_order_has_probabilities(collider):
    for options, expected in [
        ({}, True),
        ({"refine": False}, False),
        ({"weights": "paper"}, False),
    ]:
        (learner := TabOrder(**options)).learn_graph(collider)
        assert set(learner.result_.edges.p_forward.notna()) == {expected}


@pytest.mark.filterwarnings("ignore::pfcausal.TableWarning")
@pytest.mark.parametrize("design", ["series", "groups", "interventions", "missing"])
def test_every_design_has_probabilities(design, collider):
    rng, options = np.random.default_rng(0), {}
    if design == "series":
        table = collider.assign(e=collider.d.shift() + rng.normal(size=300), t=range(300)).dropna()
        options = {"time": "t", "max_lag": 1}
    elif design == "groups":
        dose = rng.normal(size=60).repeat(5)
        table = collider.assign(dose=dose, d=collider.d + 2 * dose, unit=np.arange(300) // 5)
        options = {"group": "unit"}
    elif design == "interventions":
        values, _, mask = simulate_experiments(0, 4, 4, 400)
        targets = ["".join(map(str, np.flatnonzero(row))) for row in mask]
        table, options = pd.DataFrame(values).assign(do=targets), {"interventions": "do"}
    else:
        table = collider.mask(rng.random(collider.shape) < 0.15)
    edges = discover(table, **options).edges
    assert len(edges) >= 3
    assert np.allclose(edges[PROBABILITIES].sum(axis=1), 1)
    assert edges.effect.notna().all()
    assert (edges.p_reverse[edges.lag > 0] == 0).all()


@pytest.mark.parametrize("prevalence", [0.3, 0.7])
@pytest.mark.parametrize("seed", range(2))
def test_an_effect_is_the_standardized_slope_given_the_other_parents(prevalence, seed):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, 600))
    treated, site = x + noise > np.quantile(x + noise, 1 - prevalence), rng.integers(2, size=600)
    y = np.abs(x) + x - 1.5 * treated + site + 0.4 * rng.normal(size=600)
    labels = np.array(["north", "south"])[site]
    table = pd.DataFrame({"x": x, "treated": treated.astype(int), "site": labels, "y": y})
    tiers = Knowledge(tiers=[["x", "site"], ["treated"], ["y"]])
    effects = index_edges(discover(table, knowledge=tiers)).effect
    assert effects["treated", "y"] == pytest.approx(-1.5 * treated.std() / y.std(), rel=0.12)
    assert effects["x", "treated"] > 0
    assert np.isnan(effects["site", "y"])
