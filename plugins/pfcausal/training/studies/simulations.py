"""Tables as the literature simulates them: one kind of mechanism on a random graph."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from pfcausal.data.column import FloatArray
from pfcausal.training.mechanisms import (
    Mechanism,
    sample_additive,
    sample_gaussian_process,
    sample_linear,
    sample_mechanism,
    sample_noise,
    standardize_values,
)
from pfcausal.training.prior import sample_from_probability_table, sample_table
from pfcausal.training.sampling import sample_key, sample_log_uniform
from pfcausal.training.studies.model import CausalModel
from pfcausal.training.studies.scales import add_measurement_error

_NOISE_FORM_WEIGHTS = {"additive": 70, "input": 10, "post-nonlinear": 10, "heteroscedastic": 10}
_LATENT_PROBABILITY = 0.35


def sample_simulation(model: CausalModel, column_count: int) -> None:
    """Add continuous variables with one kind of mechanism and one kind of noise."""
    rng, hidden_count = model.rng, _sample_hidden_count(model.rng, column_count)
    mechanisms: dict[Mechanism, float] = {
        sample_linear: 22,
        _sample_shallow_network: 38,
        sample_gaussian_process: 15,
        sample_additive: 10,
        sample_mechanism(rng): 15,
    }
    mechanism, form = sample_key(rng, mechanisms), sample_key(rng, _NOISE_FORM_WEIGHTS)
    is_linear, is_gaussian = mechanism is sample_linear, rng.random() < 0.7
    noise_scale = sample_log_uniform(rng, *((0.4, 2) if is_linear else (0.06, 0.8)))
    error_scale = sample_log_uniform(rng, 0.05, 0.4) * (rng.random() < 0.08)
    for parents in _sample_parent_sets(rng, column_count + hidden_count):
        inputs, noise = (
            model.sample_inputs(parents),
            sample_noise(rng, model.row_count, is_gaussian),
        )
        values = noise * noise_scale * sample_log_uniform(rng, 0.5, 2)
        if parents and form == "input" and not is_linear:
            values = mechanism(rng, np.column_stack([inputs, values])) + 0.02 * values
        elif parents:
            signal = standardize_values(mechanism(rng, inputs))
            if form == "heteroscedastic":
                values = values * (0.3 + 1.4 * expit(2 * sample_linear(rng, inputs)))
            values = expit(1.5 * (signal + values)) if form == "post-nonlinear" else signal + values
        values = model.apply_design(values)
        model.add_variable(parents, values, add_measurement_error(rng, values, error_scale))
    model.hide_variables(hidden_count)


def sample_bayesian_network(model: CausalModel, column_count: int) -> None:
    """Add categorical variables with random conditional probability tables."""
    rng, hidden_count = model.rng, _sample_hidden_count(model.rng, column_count)
    for parents in _sample_parent_sets(rng, column_count + hidden_count):
        causes = [model.variables[j].cause.astype(np.int64) for j in parents[:3]]
        causes = causes or [np.zeros(model.row_count, dtype=np.int64)]
        classes = sample_from_probability_table(rng, causes, int(rng.integers(2, 5))).astype(float)
        model.add_variable(parents[:3], classes, classes)
    model.hide_variables(hidden_count)


def sample_mixed_table(model: CausalModel, column_count: int) -> None:
    """Add a table of the score networks' prior, whose columns differ in every respect."""
    rng, hidden_count = model.rng, _sample_hidden_count(model.rng, column_count)
    size = column_count + hidden_count
    for column in sample_table(rng, model.row_count, size, max_density=min(1, 5 / size)):
        model.add_variable(column.parents.tolist(), column.values, column.values, column.nominal)
    model.hide_variables(hidden_count)


def _sample_hidden_count(rng: Generator, column_count: int) -> int:
    return int(rng.integers(1, 3 + column_count // 5)) * (rng.random() < _LATENT_PROBABILITY)


def _sample_parent_sets(rng: Generator, node_count: int) -> list[list[int]]:
    """Sample a DAG along 0..`node_count`-1, with uniform or preferential attachment."""
    sources, targets = np.triu_indices(node_count, 1)
    edge_count = max(1, round(min(node_count * rng.uniform(0.7, 2.6), 0.8 * len(sources))))
    weights = (1.0 + sources) ** (-0.8 * (rng.random() < 0.3))
    edges = rng.choice(len(sources), edge_count, replace=False, p=weights / weights.sum())
    return [sources[edges][targets[edges] == node].tolist() for node in range(node_count)]


def _sample_shallow_network(rng: Generator, inputs: FloatArray) -> FloatArray:
    """Apply one narrow hidden layer with small biases, which is often close to monotone."""
    hidden_size = rng.integers(5, 21)
    hidden = inputs @ rng.normal(size=(inputs.shape[1], hidden_size))
    hidden += rng.normal(size=hidden_size) * rng.uniform(0.05, 0.5)
    return np.asarray(
        (hidden.clip(0) if rng.random() < 0.75 else np.tanh(hidden)) @ rng.normal(size=hidden_size)
    )
