"""Simulate data from a known DAG (PF-GES paper, Appendix C; TabOrder paper, C.1 and D.4).

A DAG is an adjacency matrix with `[i, j] = 1` for i → j. The arguments `nodes`, `edges` and `rows`
are counts, named like the settings of a suite file. No code is shared with the networks' prior.
"""

from collections.abc import Callable

import networkx as nx
import numpy as np
from numpy.random import Generator
from scipy.special import expit

_HIDDEN_UNIT_COUNT = 8
Mechanism = Callable[[np.ndarray], np.ndarray]


def sample_dag(rng: Generator, kind: str, nodes: int, edges: int) -> np.ndarray:
    """Sample a DAG whose node indices are a causal order.

    A scale-free graph grows by preferential attachment, with edges from earlier to later nodes. Any
    edges beyond those of the Barabási-Albert model are then attached in proportion to degree.

    Args:
        rng: The random generator.
        kind: "ER" (Erdős-Rényi) or "SF" (scale-free).
        nodes: The number of nodes.
        edges: The exact number of edges.

    Returns:
        An upper triangular adjacency matrix of shape (nodes, nodes).
    """
    if kind not in ("ER", "SF") or not 0 <= edges <= nodes * (nodes - 1) // 2:
        raise ValueError(f"No DAG has kind={kind!r}, nodes={nodes} and edges={edges}.")
    dag = np.zeros((nodes, nodes), dtype=int)
    if kind == "SF":
        for edge in nx.barabasi_albert_graph(nodes, edges // nodes, seed=rng).edges:
            dag[min(edge), max(edge)] = 1
    sources, targets = np.nonzero(np.triu(1 - dag, 1))
    for _ in range(edges - dag.sum()):
        weights = (dag + dag.T).sum(0)[sources] if kind == "SF" else np.ones(len(sources))
        index = rng.choice(len(sources), p=weights / weights.sum())
        dag[sources[index], targets[index]] = 1
        sources, targets = np.delete(sources, index), np.delete(targets, index)
    return dag


def _apply_random_mlp(
    rng: Generator, inputs: np.ndarray, activation: Callable[..., np.ndarray]
) -> np.ndarray:
    biases = rng.uniform(-1, 1, _HIDDEN_UNIT_COUNT) / _HIDDEN_UNIT_COUNT**0.5
    hidden = activation(inputs @ rng.normal(size=(inputs.shape[1], _HIDDEN_UNIT_COUNT)) + biases)
    return np.asarray(hidden @ rng.normal(size=_HIDDEN_UNIT_COUNT))


def _sample_gaussian_noise(rng: Generator, rows: int) -> np.ndarray:
    return rng.normal(scale=rng.uniform(0.02, 0.1) ** 0.5, size=rows)


def _apply_random_linear_map(rng: Generator, parents: np.ndarray) -> np.ndarray:
    count = parents.shape[1]
    return np.asarray(parents @ (rng.uniform(0.25, 1, count) * rng.choice([-1, 1], count)))


def _sample_additive(rng: Generator, parents: np.ndarray) -> np.ndarray:
    signal = _apply_random_mlp(rng, parents, lambda z: np.maximum(z, 0))
    return np.asarray(signal + _sample_gaussian_noise(rng, len(parents)))


def _sample_non_additive(rng: Generator, parents: np.ndarray) -> np.ndarray:
    noise = _sample_gaussian_noise(rng, len(parents))
    return (
        _apply_random_mlp(rng, np.column_stack([parents, noise]), np.tanh)
        if parents.size
        else noise
    )


def _sample_linear_uniform(rng: Generator, parents: np.ndarray) -> np.ndarray:
    return np.asarray(
        _apply_random_linear_map(rng, parents)
        + rng.uniform(-1, 1, len(parents)) * rng.uniform(0.5, 1.5)
    )


def _sample_linear_gaussian(rng: Generator, parents: np.ndarray) -> np.ndarray:
    return np.asarray(
        _apply_random_linear_map(rng, parents) + rng.normal(size=len(parents)) * rng.uniform(0.5, 1)
    )


MECHANISMS = {
    "additive": _sample_additive,
    "non-additive": _sample_non_additive,
    "linear-uniform": _sample_linear_uniform,
    "linear-gaussian": _sample_linear_gaussian,
}


def simulate(
    seed: int, kind: str, nodes: int, edges: int, mechanism: str = "additive", rows: int = 1000
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a structural equation model, with standardized and permuted columns.

    Args:
        seed: The random seed.
        kind: "ER" or "SF".
        nodes: The number of variables.
        edges: The number of edges.
        mechanism: A key of `MECHANISMS`.
        rows: The number of observations.

    Returns:
        The data, of shape (rows, nodes), and the DAG, of shape (nodes, nodes).
    """
    rng = np.random.default_rng(seed)
    dag = sample_dag(rng, kind, nodes, edges)
    table = np.zeros((rows, nodes))
    for node in range(nodes):
        values = MECHANISMS[mechanism](rng, table[:, dag[:, node] == 1])
        table[:, node] = (values - values.mean()) / values.std()
    return _permute_columns(rng, table, dag)


def simulate_experiments(
    seed: int, nodes: int, edges: int, rows: int = 1000
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Simulate additive-noise data on an ER graph, with hard interventions.

    Half of the rows have one intervention. Its target is one of a fixed third of the columns.

    Args:
        seed: The random seed.
        nodes: The number of variables.
        edges: The number of edges.
        rows: The number of observations.

    Returns:
        The data, the DAG, and a boolean mask of shape (rows, nodes) of the intervened values.
    """
    rng = np.random.default_rng(seed)
    dag = sample_dag(rng, "ER", nodes, edges)
    targets = rng.choice(rng.permutation(nodes)[: -(-nodes // 3)], rows)
    intervention_mask = (targets[:, None] == np.arange(nodes)) & (rng.random((rows, 1)) < 0.5)
    table = np.zeros((rows, nodes))
    for node in range(nodes):
        values = _sample_additive(rng, table[:, dag[:, node] == 1])
        observational = (values - values.mean()) / values.std()
        table[:, node] = np.where(intervention_mask[:, node], rng.normal(1, 1, rows), observational)
    stacked, dag = _permute_columns(rng, np.vstack([table, intervention_mask]), dag)
    return stacked[:rows], dag, stacked[rows:] == 1


def _permute_columns(
    rng: Generator, table: np.ndarray, dag: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    order = rng.permutation(len(dag))
    return table[:, order], dag[np.ix_(order, order)]


def sample_gp_function(rng: Generator, inputs: int, length_scale: float | None = None) -> Mechanism:
    """Sample a Gaussian-process function of `inputs` variables, by random Fourier features."""
    length_scale = length_scale or np.exp(rng.uniform(np.log(0.3), 0))
    frequencies = rng.normal(size=(inputs, 256)) / length_scale
    phases, weights = rng.uniform(0, 2 * np.pi, 256), rng.normal(size=256) * (2 / 256) ** 0.5
    return lambda values: np.cos(values @ frequencies + phases) @ weights


def _scale_noise_by_sigmoid(
    rng: Generator, signal: np.ndarray, parents: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    weights = rng.normal(size=parents.shape[1])
    return signal + noise * (0.25 + 1.25 * expit(parents @ weights))


# The TabOrder paper names the second and third forms without defining them. The fourth is the
# heteroskedastic form of its authors' released code.
NOISE_FORMS: dict[str, Callable[[Generator, np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "additive": lambda _, signal, parents, noise: signal + noise,
    "heteroskedastic": lambda _, signal, parents, noise: (
        signal + noise * (0.5 + abs(parents).mean(1))
    ),
    "multiplicative": lambda _, signal, parents, noise: signal * (1 + noise),
    "sigmoid-scale": _scale_noise_by_sigmoid,
}


def simulate_gp(
    seed: int,
    nodes: int,
    noise: str = "additive",
    rows: int = 1024,
    *,
    additive: bool = False,
    noise_range: tuple[float, float] = (0.05, 0.25),
    max_children: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate one root, and Gaussian-process functions of one to three parents.

    Args:
        seed: The random seed.
        nodes: The number of variables.
        noise: A key of `NOISE_FORMS`.
        rows: The number of observations.
        additive: Whether each mechanism is a sum of univariate functions.
        noise_range: The bounds of the uniform distribution of each noise's standard deviation.
        max_children: The largest out-degree, 1 or more.

    Returns:
        The data, of shape (rows, nodes), and the DAG, of shape (nodes, nodes).
    """
    rng = np.random.default_rng(seed)
    table, dag = np.zeros((rows, nodes)), np.zeros((nodes, nodes), dtype=int)
    table[:, 0] = rng.normal(size=rows) if rng.random() < 0.5 else rng.random(rows)
    for node in range(nodes):
        if node:
            candidates = np.flatnonzero(dag[:node].sum(1) < max_children)
            parent_count = min(len(candidates), int(rng.integers(1, 4)))
            dag[rng.choice(candidates, parent_count, replace=False), node] = 1
            parents = table[:, dag[:, node] == 1]
            groups = np.hsplit(parents, parents.shape[1] if additive else 1)
            signal = np.sum([sample_gp_function(rng, g.shape[1])(g) for g in groups], axis=0)
            error = rng.normal(size=rows) * rng.uniform(*noise_range)
            table[:, node] = NOISE_FORMS[noise](rng, signal, parents, error)
        table[:, node] = (table[:, node] - table[:, node].mean()) / table[:, node].std()
    return _permute_columns(rng, table, dag)


def simulate_post_nonlinear(
    seed: int, nodes: int, edges: int, rows: int = 1000
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate sigmoid(GP function + Laplace noise) on an ER graph with uniform roots.

    Args:
        seed: The random seed.
        nodes: The number of variables.
        edges: The number of edges.
        rows: The number of observations.

    Returns:
        The data, of shape (rows, nodes), and the DAG, of shape (nodes, nodes).
    """
    rng = np.random.default_rng(seed)
    dag = sample_dag(rng, "ER", nodes, edges)
    table = rng.uniform(-1, 1, (rows, nodes))
    for node in np.flatnonzero(dag.any(0)):
        parents = table[:, dag[:, node] == 1]
        signal = sample_gp_function(rng, parents.shape[1], length_scale=1)(parents)
        table[:, node] = expit(signal + rng.laplace(scale=rng.uniform(0, 1), size=rows))
    return _permute_columns(rng, table, dag)


def simulate_discrete(
    seed: int, nodes: int, edges: int, rows: int = 3000
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a Bayesian network on an ER graph, with two to four levels per variable.

    The conditional probability tables are Dirichlet(0.5).

    Args:
        seed: The random seed.
        nodes: The number of variables.
        edges: The number of edges.
        rows: The number of observations.

    Returns:
        The integer codes, of shape (rows, nodes), and the DAG, of shape (nodes, nodes).
    """
    rng = np.random.default_rng(seed)
    dag = sample_dag(rng, "ER", nodes, edges)
    table = np.zeros((rows, nodes), dtype=int)
    for node in range(nodes):
        _, states = np.unique(table[:, dag[:, node] == 1], axis=0, return_inverse=True)
        concentration = np.full(rng.integers(2, 5), 0.5)
        # With the same concentration, a root could be nearly constant.
        probabilities = rng.dirichlet(
            concentration if dag[:, node].any() else 10 * concentration, states.max() + 1
        )
        table[:, node] = rng.multinomial(1, probabilities[states]).argmax(1)
    return _permute_columns(rng, table, dag)


def simulate_sergio(
    seed: int, nodes: int, edges: int, rows: int = 1000, cell_types: int = 10
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate steady-state gene expression on a scale-free graph, without technical noise.

    Args:
        seed: The random seed.
        nodes: The number of variables.
        edges: The number of edges.
        rows: The number of observations.
        cell_types: The number of cell types among the rows.

    Returns:
        The data, of shape (rows, nodes), and the DAG, of shape (nodes, nodes).
    """
    import sergio_rs

    rng = np.random.default_rng(seed)
    dag = sample_dag(rng, "SF", nodes, edges)
    # The simulator sorts the genes by name.
    genes = [sergio_rs.Gene(f"{node:06}", decay=0.8) for node in range(nodes)]
    network = sergio_rs.GRN()
    for source, target in np.argwhere(dag):
        strength = rng.uniform(1, 5) * rng.choice([-1, 1])
        network.add_interaction(genes[source], genes[target], strength, None, 2)
    network.set_mrs()
    profile = sergio_rs.MrProfile.from_random(network, cell_types, (0.2, 2), (2, 4), seed)
    # Cells are sampled from one trajectory, whose autocorrelation time is about 125 steps.
    simulator = sergio_rs.Sim(
        network, -(-rows // cell_types), 500, scale_iter=300, dt=0.01, noise_s=1, seed=seed
    )
    cells = simulator.simulate(profile).drop("Genes").to_numpy().T
    return _permute_columns(rng, rng.permutation(cells)[:rows], dag)
