"""The scales on which a study records a standardised quantity."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from pfcausal.data.column import FloatArray
from pfcausal.training.mechanisms import standardize_values
from pfcausal.training.sampling import sample_log_uniform

Scale = Callable[[Generator, FloatArray], FloatArray]


def record_binary(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Threshold `quantity` at a prevalence between 4% and 96%."""
    return (quantity > np.quantile(quantity, 0.04 + 0.92 * rng.beta(1.5, 1.5))).astype(np.float64)


def record_ordinal(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Cut `quantity` into 3 to 7 levels of unequal frequency."""
    probabilities = rng.dirichlet(np.full(rng.integers(3, 8), sample_log_uniform(rng, 1.5, 10)))
    cuts = np.quantile(quantity, np.cumsum(probabilities)[:-1].clip(0, 1))
    return np.searchsorted(cuts, quantity).astype(np.float64)


def record_bounded(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Map `quantity` to whole numbers with a flat or sloping density, like an age."""
    return np.round(rng.integers(9, 70) * ndtr(quantity) ** sample_log_uniform(rng, 0.8, 2))


def record_score(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Round `quantity`, slightly skewed and at times with a ceiling, like a test score."""
    skew = rng.normal() * 0.15
    values = np.expm1(skew * _warp_quantity(rng, quantity)) / skew
    if rng.random() < 0.12:
        # Dropouts get the lowest possible value.
        risk = rng.normal(size=len(values)) - rng.uniform(0, 1.5) * quantity
        values[risk > np.quantile(risk, rng.uniform(0.85, 0.99))] = values.min() - rng.random()
    if rng.random() < 0.2:
        values = np.minimum(values, np.quantile(values, rng.uniform(0.85, 0.98)))
    return np.round(values / sample_log_uniform(rng, 0.005, 0.4))


def record_skewed(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Exponentiate and round `quantity`, like an income or a concentration."""
    values = np.exp(sample_log_uniform(rng, 0.2, 1.2) * _warp_quantity(rng, quantity))
    return np.round(values / (values.std() * sample_log_uniform(rng, 0.002, 0.15)))


def record_count(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Floor an exponential of `quantity`, which gives a count with many small values."""
    scale = sample_log_uniform(rng, 1, 8)
    return np.floor(scale * np.exp(rng.uniform(0.3, 0.9) * quantity.clip(-4, 4)))


def record_zero_inflated(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Record the excess of `quantity` over a threshold, and 0 below it."""
    excess = (quantity - np.quantile(quantity, rng.uniform(0.15, 0.9))).clip(0)
    return np.round(50 * excess ** rng.uniform(1, 2))


def add_measurement_error(rng: Generator, quantity: FloatArray, scale: float) -> FloatArray:
    """Add normal noise whose standard deviation is about `scale` times that of `quantity`."""
    spread = scale * sample_log_uniform(rng, 0.5, 2) * quantity.std()
    return quantity + spread * rng.normal(size=len(quantity))


def _warp_quantity(rng: Generator, quantity: FloatArray) -> FloatArray:
    """Apply a random increasing function, since the units of a scale are rarely equal."""
    knots = np.linspace(-5, 5, 9)
    steps = rng.lognormal(0, rng.uniform(0, 0.5), len(knots))
    return standardize_values(np.interp(quantity, knots, steps.cumsum())).clip(-5, 5)
