"""The prior over tables: a random structural causal model, then a random measurement process."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pfcausal.data.column import Column, FloatArray, IntArray, encode_nominal, encode_numeric
from pfcausal.training.mechanisms import (
    Mechanism,
    sample_linear,
    sample_mechanism,
    sample_mlp,
    sample_noise,
    sample_rbf_process,
    sample_sigmoid,
    standardize_values,
)
from pfcausal.training.sampling import sample_key, sample_log_uniform

_LEVEL_COUNT_WEIGHTS = {2: 36, 3: 20, 4: 14, 5: 11, 6: 6, 7: 4, 8: 4, 12: 2.5, 20: 1.5, 40: 1}


@dataclass
class SyntheticColumn:
    """A sampled column and the indices of its parents."""

    values: FloatArray
    nominal: bool
    parents: IntArray

    def to_column(self) -> Column:
        """Return the encoded `Column`."""
        return encode_nominal(self.values) if self.nominal else encode_numeric(self.values)


@dataclass
class _TableConfig:
    """The hyperparameters of one table. Fields after `noise_scale` are per-column probabilities."""

    mechanism: Mechanism | None
    gaussian: bool
    noise_scale: float
    heteroscedastic: float
    non_additive_noise: float
    weak_dependence: float
    discrete: float
    discretized: float
    transformed: float
    outliers: float
    proxy: float
    latent_confounder: float
    latent_groups: float


def sample_table(
    rng: Generator,
    row_count: int,
    column_count: int,
    level_count: int | None = None,
    max_density: float = 0.7,
) -> list[SyntheticColumn]:
    """Sample the columns of a table, in causal order.

    Args:
        rng: the random generator.
        row_count: the number of rows.
        column_count: the number of columns.
        level_count: if given, many columns are categorical with this many levels.
        max_density: the upper bound of the edge probability.
    """
    config = _sample_config(rng, categorical=level_count is not None)
    density = rng.uniform(0.15, 0.7) * (max_density / 0.7)
    table: list[SyntheticColumn] = []
    causes: list[np.ndarray] = []
    cause: np.ndarray
    confounder, groups = (
        rng.normal(size=row_count),
        rng.integers(rng.integers(2, 13), size=row_count),
    )
    for index in range(column_count):
        parents = rng.permutation(np.flatnonzero(rng.random(index) < density))[:8]
        inputs = [_encode_cause(rng, causes[parent], table[parent].nominal) for parent in parents]
        if len(parents) and rng.random() < config.proxy:
            parents, nominal, cause = parents[:1], False, _sample_proxy(rng, inputs[0])
            values = _sample_measurement(rng, config, cause)
        elif rng.random() < config.discrete:
            class_count = (
                level_count if level_count and rng.random() < 0.65 else sample_level_count(rng)
            )
            nominal = class_count > 8 or (class_count > 2 and rng.random() < 0.5)
            has_discrete_parents = all(causes[parent].dtype.kind == "i" for parent in parents)
            if len(parents) and has_discrete_parents and rng.random() < 0.6:
                cause = sample_from_probability_table(
                    rng, [causes[parent] for parent in parents], class_count
                )
            else:
                cause = _sample_classes(rng, config, inputs, row_count, class_count, nominal)
            values = cause.astype(np.float64)
        else:
            nominal, cause = False, _sample_continuous(rng, config, inputs, row_count)
            if rng.random() < config.latent_confounder:
                cause = standardize_values(
                    cause + config.noise_scale * sample_log_uniform(rng, 0.5, 3) * confounder
                )
            if rng.random() < config.latent_groups:
                shifts = rng.normal(size=groups.max() + 1) * sample_log_uniform(rng, 0.3, 3)
                cause = standardize_values(cause + shifts[groups])
            values = _sample_measurement(rng, config, cause)
            if rng.random() < 0.3:
                cause = standardize_values(values).clip(-6, 6)
        causes.append(cause)
        table.append(SyntheticColumn(values, nominal, parents))
    return table


def sample_gp_table(
    rng: Generator,
    row_count: int,
    column_count: int,
    additive: bool,
    noise_range: tuple[float, float] = (0.05, 0.25),
) -> list[SyntheticColumn]:
    """Sample the columns of a table in causal order, as in Appendix C.1 of the TabOrder paper."""
    if rng.random() < 0.5:
        root = rng.normal(size=row_count).clip(-4, 4) * rng.uniform(0.5, 2)
    else:
        root = (rng.random(row_count) - 0.5) * rng.uniform(1, 5)
    table = [SyntheticColumn(root, False, np.zeros(0, dtype=np.int64))]
    for index in range(1, column_count):
        parents = rng.permutation(index)[: rng.integers(1, 4)]
        causes = standardize_values(np.stack([table[parent].values for parent in parents], 1))
        groups = np.hsplit(causes, len(parents)) if additive else [causes]
        signal = sum(
            sample_rbf_process(rng, group, sample_log_uniform(rng, 0.3, 1)) for group in groups
        )
        error = rng.normal(size=row_count) * rng.uniform(*noise_range)
        table.append(SyntheticColumn(signal + error, False, parents))
    return table


def sample_level_count(rng: Generator) -> int:
    """Sample the number of levels of a categorical column."""
    return sample_key(rng, _LEVEL_COUNT_WEIGHTS)


def _sample_config(rng: Generator, categorical: bool) -> _TableConfig:
    def sample_rate(table_probability: float, column_probability: float) -> float:
        return column_probability if rng.random() < table_probability else 0.0

    return _TableConfig(
        mechanism=sample_mechanism(rng) if rng.random() < 0.65 else None,
        gaussian=rng.random() < 0.5,
        noise_scale=sample_log_uniform(rng, 0.06, 1.2),
        heteroscedastic=sample_rate(0.3, 0.6),
        non_additive_noise=sample_rate(0.25, 0.8),
        weak_dependence=sample_rate(0.3, 0.7),
        discrete=float(rng.choice([0.4, 0.6, 1.0])) if categorical else sample_rate(0.25, 0.4),
        discretized=sample_rate(0.3, 0.6),
        transformed=sample_rate(0.25, 0.7),
        outliers=sample_rate(0.1, 0.5),
        proxy=sample_rate(0.2, 0.25),
        latent_confounder=sample_rate(0.15, 0.5),
        latent_groups=sample_rate(0.12, 0.5),
    )


def _encode_cause(rng: Generator, cause: FloatArray, nominal: bool) -> FloatArray:
    """Standardise `cause`; if `nominal`, as random level effects or the indicator of one level."""
    if nominal:
        codes = cause.astype(np.int64)
        if rng.random() < 0.3:
            cause = (codes == rng.choice(codes)).astype(np.float64)
        else:
            cause = rng.normal(size=codes.max() + 1)[codes]
    return standardize_values(cause).clip(-8, 8)


def _sample_continuous(
    rng: Generator, config: _TableConfig, inputs: list[FloatArray], row_count: int
) -> FloatArray:
    """Sample a standardised continuous effect of `inputs`."""
    error = sample_noise(rng, row_count, config.gaussian)
    if not inputs:
        return error
    causes = np.stack(inputs, 1)
    if rng.random() < 0.25:
        causes = causes * np.exp(-rng.exponential(0.8, len(inputs)))
    mechanism = config.mechanism or sample_mechanism(rng)
    noise_scale = config.noise_scale * sample_log_uniform(rng, 0.5, 2)
    if rng.random() < config.weak_dependence:
        noise_scale = sample_log_uniform(rng, 0.04, 0.5) * min(row_count, 2000) ** 0.5
    elif rng.random() < 0.04:
        noise_scale = sample_log_uniform(rng, 0.002, 0.05) if rng.random() < 0.8 else 0
    elif rng.random() < config.non_additive_noise:
        mixed = mechanism(rng, np.column_stack([causes, min(2 * noise_scale, 1) * error]))
        return standardize_values(standardize_values(mixed) + 0.01 * rng.normal(size=row_count))
    signal = standardize_values(mechanism(rng, causes))
    if rng.random() < config.heteroscedastic:
        scale_inputs = causes[:, rng.permutation(len(inputs))[: rng.integers(1, 3)]]
        log_scale = [
            signal,
            sample_linear(rng, scale_inputs),
            sample_mlp(rng, scale_inputs),
            np.abs(scale_inputs[:, 0]),
        ][rng.integers(4)]
        error = error * np.exp(
            rng.uniform(0.1, 0.9) * standardize_values(log_scale).clip(-2.5, 2.5)
        )
        if rng.random() < 0.2:
            signal = 0 * signal
    return standardize_values(signal + noise_scale * error)


def _sample_proxy(rng: Generator, cause: FloatArray) -> FloatArray:
    """Sample a proxy variable: a monotone function of `cause` with little noise."""
    response = (
        cause if rng.random() < 0.6 else standardize_values(sample_sigmoid(rng, cause[:, None]))
    )
    return standardize_values(
        response + sample_log_uniform(rng, 0.003, 0.2) * rng.normal(size=len(cause))
    )


def _sample_classes(
    rng: Generator,
    config: _TableConfig,
    inputs: list[FloatArray],
    row_count: int,
    class_count: int,
    nominal: bool,
) -> IntArray:
    """Sample classes by thresholding a latent variable, or from a multinomial logit model."""
    probabilities = (
        0.99 * rng.dirichlet(np.full(class_count, sample_log_uniform(rng, 0.8, 10)))
        + 0.01 / class_count
    )
    if not inputs:
        return rng.choice(class_count, row_count, p=probabilities)
    if rng.random() < (0.3 if nominal else 0.85):
        latent = _sample_continuous(rng, config, inputs, row_count)
        return np.searchsorted(np.quantile(latent, np.cumsum(probabilities)[:-1]), latent)
    mechanism = config.mechanism or sample_mechanism(rng)
    factors = [mechanism(rng, np.stack(inputs, 1)) for _ in range(min(class_count, 3))]
    utilities = standardize_values(np.stack(factors, 1)) @ rng.normal(
        size=(len(factors), class_count)
    )
    utilities = utilities * sample_log_uniform(rng, 0.07, 4) + np.log(probabilities)
    return np.asarray((utilities + rng.gumbel(size=(row_count, class_count))).argmax(1))


def sample_from_probability_table(
    rng: Generator, parents: list[IntArray], class_count: int
) -> IntArray:
    """Sample classes from a random conditional probability table."""
    configurations = np.zeros_like(parents[0])
    for parent in parents[:4]:
        configurations = np.unique(
            configurations * (parent.max() + 1) + parent, return_inverse=True
        )[1]
    probabilities = rng.dirichlet(np.full(class_count, 2.0))
    table = rng.dirichlet(
        probabilities * class_count * sample_log_uniform(rng, 0.05, 15) + 0.01,
        configurations.max() + 1,
    )
    return np.asarray(
        (table.cumsum(1)[configurations, :-1] < rng.random((len(configurations), 1))).sum(1)
    )


def _sample_measurement(rng: Generator, config: _TableConfig, values: FloatArray) -> FloatArray:
    """Apply a random monotone transform, discretisation or censoring, and outliers to `values`."""
    row_count = len(values)
    if rng.random() < config.transformed:
        bounded = values.clip(-5, 5) * rng.choice([-1, 1])
        strength = sample_log_uniform(rng, 0.2, 2.5)
        transform = [np.exp, np.exp, np.exp, np.sinh, np.tanh][rng.integers(5)]
        values = standardize_values(transform(strength * bounded))
    if rng.random() < config.discretized:
        match rng.integers(5):
            case 0 | 1:
                values = np.round(values / sample_log_uniform(rng, 0.02, 0.7))
            case 2:
                rate = sample_log_uniform(rng, 1, 50) * np.exp(
                    rng.uniform(0.2, 1) * values.clip(-4, 4)
                )
                values = rng.poisson(rate).astype(np.float64)
            case 3:
                values = np.maximum(values, np.quantile(values, rng.uniform(0.05, 0.85)))
            case _:
                nonzero_mask = (
                    rng.uniform(0, 2) * values + rng.logistic(size=row_count) > rng.normal()
                )
                values = nonzero_mask * (
                    np.exp(values.clip(-4, 4) / 2) if rng.random() < 0.7 else values
                )
    if rng.random() < config.outliers:
        outlier_rows = rng.integers(
            row_count, size=1 + rng.binomial(row_count, sample_log_uniform(rng, 1e-4, 0.02))
        )
        values = values.copy()
        values[outlier_rows] = (
            values.std() * sample_log_uniform(rng, 3, 1000) * rng.normal(size=len(outlier_rows))
        )
    return values
