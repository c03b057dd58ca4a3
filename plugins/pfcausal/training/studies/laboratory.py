"""Designed experiments on physical systems, and gene regulation."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from pfcausal.data.column import FloatArray
from pfcausal.training.mechanisms import (
    sample_linear,
    sample_mechanism,
    sample_noise,
    standardize_values,
)
from pfcausal.training.sampling import sample_log_uniform
from pfcausal.training.studies.model import CausalModel
from pfcausal.training.studies.scales import add_measurement_error, record_score, record_skewed


def sample_experiment(model: CausalModel, column_count: int) -> None:
    """Add settings, which a latent plan may link, and smooth responses with little noise."""
    rng = model.rng
    setting_count = max(1, round(column_count * rng.uniform(0.2, 0.65)))
    plan = model.add_latent_root(int(rng.integers(4, 25)) * (rng.random() < 0.6))
    plan_probability = 0.6 * (rng.random() < 0.4)
    grid_probability, is_designed = rng.random() ** 2, rng.random() < 0.65
    settings = []
    for _ in range(setting_count):
        parents = [plan] * (rng.random() < plan_probability)
        quantity = sample_log_uniform(rng, 0.1, 2) * rng.normal(size=model.row_count)
        quantity = model.apply_design(quantity + model.sample_inputs(parents).sum(1))
        if is_designed:
            values = _record_setting(rng, quantity, rng.random() < grid_probability)
        else:
            values = (record_score, record_skewed)[rng.integers(2)](rng, quantity)
        settings.append(model.add_variable(parents, values, values))
    disturbance = model.add_latent_root()
    disturbance_scale = sample_log_uniform(rng, 0.3, 2) * (rng.random() < 0.45)
    noise_scale = sample_log_uniform(rng, 0.02, 0.7)
    chain_probability = rng.uniform(0.3, 1) * (rng.random() < 0.65)
    edge_probability, linear_probability = (
        min(0.8, rng.uniform(1.5, 4) / setting_count),
        rng.random(),
    )
    for _ in range(column_count - setting_count):
        parents = [j for j in settings if rng.random() < edge_probability]
        if (responses := model.observed[setting_count:]) and rng.random() < chain_probability:
            parents = parents[: rng.integers(3)] + rng.permutation(responses)[:2].tolist()
        parents = parents or [int(rng.choice(settings))]
        inputs = model.sample_inputs(parents) * rng.lognormal(-0.3, 0.6, len(parents))
        mechanism = sample_linear if rng.random() < linear_probability else sample_mechanism(rng)
        signal = standardize_values(mechanism(rng, inputs))
        if rng.random() < 0.3:
            signal = standardize_values(np.exp(rng.uniform(0.2, 1) * signal.clip(-4, 4)))
        noise = sample_noise(rng, model.row_count, gaussian=rng.random() < 0.7)
        if disturbance_scale and rng.random() < 0.6:
            parents = [*parents, disturbance]
            noise = noise + disturbance_scale * model.variables[disturbance].cause
        if rng.random() < 0.3:
            noise = noise * np.exp(rng.uniform(0.1, 0.6) * signal.clip(-3, 3))
        quantity = model.apply_design(signal + noise_scale * rng.lognormal(0, 0.6) * noise)
        measured = add_measurement_error(rng, quantity, noise_scale * (rng.random() < 0.3))
        model.add_variable(
            parents, quantity, np.round(measured / sample_log_uniform(rng, 1e-3, 0.1))
        )


def _record_setting(rng: Generator, quantity: FloatArray, is_on_grid: bool) -> FloatArray:
    """Return a uniform setting, at times on a logarithmic scale."""
    level_count = rng.integers(2, 15) if is_on_grid else rng.integers(50, 1000)
    fractions = np.floor(ndtr(quantity) * level_count) / level_count
    return np.asarray(np.exp(3 * fractions) if rng.random() < 0.2 else fractions)


def sample_gene_network(model: CausalModel, column_count: int) -> None:
    """Add expression levels: hub regulators, Hill kinetics, cell types and measurement error."""
    rng, hidden_count = model.rng, int(model.rng.integers(3))
    cell_type = model.add_latent_root(int(rng.integers(2, 11)) * (rng.random() < 0.6))
    cell_type_probability, is_log_scale = rng.random() ** 0.5, rng.random() < 0.4
    noise_scale, error_scale = sample_log_uniform(rng, 0.1, 0.7), sample_log_uniform(rng, 0.02, 0.4)
    popularity: dict[int, float] = {}
    for _ in range(column_count + hidden_count):
        noise = rng.normal(size=model.row_count)
        if not popularity or rng.random() < 0.15:
            parents = [cell_type] * (rng.random() < cell_type_probability)
            log_level = model.sample_inputs(parents).sum(1) + (0.4 if parents else 1) * noise
        else:
            weights = np.array([*popularity.values()])
            parent_count = min(len(weights), 1 + rng.poisson(0.6))
            parents = rng.choice(
                [*popularity], parent_count, replace=False, p=weights / weights.sum()
            ).tolist()
            slopes = rng.choice([-1, 1], parent_count) * rng.uniform(0.7, 3, parent_count)
            log_ratios = model.sample_inputs(parents) + 0.6 * rng.normal(size=parent_count)
            rate = (1 / (1 + np.exp(slopes * log_ratios))) @ rng.uniform(1, 5, parent_count) + 0.2
            log_level = standardize_values(np.log(rate)) + noise_scale * noise * rate**-0.3
        for parent in set(parents) & set(popularity):
            popularity[parent] += 1.5
        log_level = model.apply_design(log_level)
        measured = add_measurement_error(rng, log_level, error_scale)
        values = measured if is_log_scale else np.exp(rng.uniform(0.3, 0.9) * measured)
        popularity[model.add_variable(parents, log_level, values)] = 1
    model.hide_variables(hidden_count)
