"""Observational studies and trials: many weak effects, latent factors and coarse scales."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pfcausal.data.column import FloatArray
from pfcausal.training.mechanisms import sample_additive, sample_noise, standardize_values
from pfcausal.training.sampling import sample_key, sample_log_uniform
from pfcausal.training.studies import scales
from pfcausal.training.studies.model import CausalModel

# The weight of each scale at baseline, in between and among outcomes. None is a nominal scale.
_SCALE_WEIGHTS: dict[scales.Scale | None, tuple[float, float, float]] = {
    scales.record_binary: (46, 25, 13),
    None: (15, 5, 0.5),
    scales.record_ordinal: (9, 22, 6),
    scales.record_bounded: (19, 4, 1),
    scales.record_score: (5, 22, 50),
    scales.record_skewed: (3, 12, 22),
    scales.record_count: (2, 7, 3),
    scales.record_zero_inflated: (0.5, 3, 5),
}
_NUMERIC_SCALES = (scales.record_bounded, scales.record_score, scales.record_skewed)


@dataclass
class _SurveyConfig:
    """The hyperparameters of one table; all but `mean_r_squared` are per-variable probabilities."""

    mean_r_squared: float
    edge: float
    latent_parent: float
    curvature: float
    measurement_error: float
    numeric: float
    battery: float


def sample_survey(model: CausalModel, column_count: int) -> None:
    """Add `column_count` recorded variables to `model`: baseline, intermediate, then outcomes."""
    rng = model.rng
    config = _SurveyConfig(
        mean_r_squared=sample_log_uniform(rng, 0.1, 0.6),
        edge=min(0.8, rng.uniform(3, 7) / column_count),
        latent_parent=rng.uniform(0.15, 0.6),
        curvature=rng.uniform(0, 0.5),
        measurement_error=rng.uniform(0, 0.5),
        numeric=float(rng.choice([0, 0.5, 0.9], p=[0.7, 0.15, 0.15])),
        battery=0.15 * (rng.random() < 0.6),
    )
    latent = [
        model.add_latent_root(int(rng.integers(2, 6)) * (rng.random() < 0.4))
        for _ in range(1 + rng.poisson(column_count / 10))
    ]
    baseline_count = max(1, round(column_count * rng.uniform(0.15, 0.4)))
    outcome_start = column_count - max(1, round(column_count * rng.uniform(0.1, 0.3)))
    treatment_index = rng.integers(outcome_start) if rng.random() < 0.3 else -1
    while (index := len(observed := model.observed)) < column_count:
        stage = (index >= baseline_count) + (index >= outcome_start)
        edge_probability = config.edge * (0.05, 0.9, 1.7)[stage]
        parents = [j for j in observed if rng.random() < edge_probability]
        parents += [j for j in latent if rng.random() < config.latent_parent * (0.6, 1, 1)[stage]]
        r_squared = _sample_r_squared(rng, config.mean_r_squared * (0.8, 0.8, 1.3)[stage])
        if index == treatment_index:
            arms = rng.integers(rng.choice([2, 2, 3]), size=model.row_count).astype(np.float64)
            model.add_variable([], arms, arms)
        elif rng.random() < config.battery * (0, 1, 2.5)[stage]:
            item_count = min(int(rng.integers(2, 5)), column_count - index)
            latent.append(_add_battery(model, config, parents, r_squared, item_count))
        else:
            weights = {scale: each[stage] for scale, each in _SCALE_WEIGHTS.items()}
            if rng.random() < config.numeric:
                weights = {scale: weights[scale] for scale in _NUMERIC_SCALES}
            _add_recorded_variable(model, config, parents, r_squared, sample_key(rng, weights))


def _add_recorded_variable(
    model: CausalModel,
    config: _SurveyConfig,
    parents: list[int],
    r_squared: float,
    scale: scales.Scale | None,
) -> None:
    rng = model.rng
    if scale is None:
        class_count = int(rng.integers(3, 9))
        factors = [_sample_signal(model, config, parents) for _ in range(2)]
        utilities = np.stack(factors, 1) @ rng.normal(size=(2, class_count))
        utilities = utilities * np.sqrt(r_squared / (1 - r_squared)) + rng.normal(size=class_count)
        classes = (utilities + rng.gumbel(size=utilities.shape)).argmax(1).astype(np.float64)
        model.add_variable(parents, classes, classes, nominal=True)
        return
    quantity = _sample_quantity(model, config, parents, r_squared)
    if rng.random() < config.measurement_error:
        measured = standardize_values(scales.add_measurement_error(rng, quantity, 0.35))
        model.add_variable(parents, quantity, scale(rng, measured))
    else:
        values = scale(rng, quantity)
        is_transformed = scale is scales.record_skewed and rng.random() < 0.5
        model.add_variable(parents, quantity if is_transformed else values, values)


def _add_battery(
    model: CausalModel, config: _SurveyConfig, parents: list[int], r_squared: float, item_count: int
) -> int:
    """Add a latent trait, and its questionnaire items or repeated measures. Return the trait."""
    rng = model.rng
    trait_values = _sample_quantity(model, config, parents, r_squared)
    previous = trait = model.add_variable(parents, trait_values, None)
    scale = scales.record_ordinal if rng.random() < 0.35 else scales.record_score
    is_repeated = rng.random() < 0.5
    for _ in range(item_count):
        causes = sorted({trait, previous}) if is_repeated else [trait]
        signal = standardize_values(model.sample_inputs(causes) @ rng.uniform(0.3, 1, len(causes)))
        noise = rng.uniform(0.3, 1.2) * _sample_disturbance(model, causes, signal)
        quantity = model.apply_design(signal + noise)
        previous = model.add_variable(causes, quantity, scale(rng, quantity))
    return trait


def _sample_r_squared(rng: Generator, mean: float) -> float:
    if rng.random() < 0.07:
        return float(rng.uniform(0.7, 0.98))
    return float(min(0.95, rng.beta(1.5, 1.5 / mean - 1.5)))


def _sample_quantity(
    model: CausalModel, config: _SurveyConfig, parents: list[int], r_squared: float
) -> FloatArray:
    signal = _sample_signal(model, config, parents)
    noise = _sample_disturbance(model, parents, signal)
    return model.apply_design(np.sqrt(r_squared) * signal + np.sqrt(1 - r_squared) * noise)


def _sample_disturbance(model: CausalModel, parents: list[int], signal: FloatArray) -> FloatArray:
    """Return noise whose scale and skew may depend on the parents, as unmeasured moderators cause.

    Noise that is independent of the causes would reveal each direction, which it rarely does.
    """
    rng, inputs = model.rng, model.sample_inputs(parents)
    noise = sample_noise(rng, model.row_count, gaussian=rng.random() < 0.6)
    if not parents:
        return noise
    for power in (1, 2):
        if rng.random() < 0.6:
            moderator = rng.normal() * signal + inputs @ rng.normal(size=len(parents))
            moderator = standardize_values(moderator).clip(-2.5, 2.5)
            term = noise if power == 1 else (noise**2 - 1).clip(max=6) / 2
            noise = noise + rng.uniform(0, 0.25) * moderator * term
    return standardize_values(noise)


def _sample_signal(model: CausalModel, config: _SurveyConfig, parents: list[int]) -> FloatArray:
    """Return a nearly linear function in which a few parents dominate; 0 without parents."""
    rng, inputs = model.rng, model.sample_inputs(parents)
    for index in np.flatnonzero(rng.random(len(parents)) < config.curvature):
        curve = standardize_values(sample_additive(rng, inputs[:, index, None]))
        inputs[:, index] += rng.uniform(0.2, 1) * curve
    signal = inputs @ (rng.choice([-1, 1], len(parents)) * rng.lognormal(0, 0.8, len(parents)))
    if len(parents) > 1 and rng.random() < config.curvature:
        signal += rng.normal() * 0.4 * inputs[:, rng.permutation(len(parents))[:2]].prod(1)
    return standardize_values(signal)
