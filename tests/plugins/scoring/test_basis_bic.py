import numpy as np
import pytest

from pfcausal.graph.pdag import NO_NODES


@pytest.fixture(scope="module")
def problem(build_context):
    a, b, c, noise = np.random.default_rng(0).uniform(-2, 2, (4, 500))
    return build_context({"a": a, "b": b, "c": c, "y": a**2 + 0.5 * b + 0.3 * noise})


def test_the_linear_ratio_is_that_of_a_correlation(problem):
    context, nodes = problem
    b, y = (context.dataset.columns[nodes[name]].inputs[0, 0] for name in "by")
    expected = -250 * np.log(1 - np.corrcoef(b, y)[0, 1] ** 2)
    change = nodes["y"], NO_NODES, frozenset({nodes["b"]})
    assert context.linear_bic.compute_ratios([change]) == pytest.approx([expected], rel=1e-2)


def test_only_the_additive_score_accepts_a_curved_parent_and_neither_an_idle_one(problem):
    context, nodes = problem
    changes = [(nodes["y"], NO_NODES, frozenset({nodes[name]})) for name in "ac"]
    assert [delta > 0 for delta in context.additive_bic.compute_deltas(changes)] == [True, False]
    assert max(context.linear_bic.compute_deltas(changes)) < 0


def test_ratings_rank_the_missing_parent_first(problem):
    context, nodes = problem
    family = nodes["y"], frozenset({nodes["a"]})
    for rate in (context.additive_bic.rate_parents, context.get_parent_tests(500).rate_parents):
        (ratings,) = rate([family])
        assert ratings[nodes["b"]] > 3 * abs(ratings[nodes["c"]])
