import networkx as nx
import numpy as np
import pytest

from pfcausal.training.studies.study import sample_study
from pfcausal.training.studies.surveys import sample_survey


@pytest.mark.parametrize("design", ["independent", "series", "groups", "interventions"])
def test_a_study_has_the_requested_shape_and_a_graph_along_its_nodes(design):
    for seed in range(25):
        study = sample_study(np.random.default_rng(seed), 120, 2 + seed % 7, design)
        variables = [name for name in study.frame if name in study.graph]
        assert (len(study.frame), len(variables)) == (120, 2 + seed % 7)
        assert len(study.frame.columns) - len(variables) == (design != "independent")
        assert not np.isinf(study.frame[variables].to_numpy(dtype=float)).any()
        assert all(source <= target for source, target in study.graph.edges)
        assert design == "series" or not nx.number_of_selfloops(study.graph)


def test_surveys_have_latent_variables_and_coarser_causes_than_effects():
    differences = []
    for seed in range(30):
        study = sample_study(np.random.default_rng(seed), 300, 10, kind=sample_survey)
        assert len(study.graph) > 10
        counts = study.frame.nunique()
        edges = study.graph.subgraph(study.frame.columns).edges
        differences += [np.sign(counts[effect] - counts[cause]) for cause, effect in edges]
    assert np.mean(differences) > 0.15
