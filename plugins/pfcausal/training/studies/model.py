"""A structural causal model that is sampled one variable at a time, in causal order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from pfcausal.data.column import FloatArray, IntArray
from pfcausal.training.mechanisms import standardize_values

Design = Literal["independent", "series", "groups", "interventions"]


@dataclass
class Variable:
    """One variable on N rows.

    Attributes:
        parents: the indices of its direct causes.
        cause: (N,) the values through which it affects its children.
        values: (N,) the recorded values, or None if it is latent.
        nominal: whether `values` are unordered labels. `cause` then holds their codes.
        is_autoregressive: whether it depends on its own past.
    """

    parents: list[int]
    cause: FloatArray
    values: FloatArray | None
    nominal: bool = False
    is_autoregressive: bool = False


@dataclass
class CausalModel:
    """The variables sampled so far, and the dependence between rows that `design` adds to them.

    Attributes:
        units: (N,) each row's group or experiment.
        targets: the variable on which each experiment intervenes; experiment 0 has none.
    """

    rng: Generator
    row_count: int
    design: Design = "independent"
    variables: list[Variable] = field(default_factory=list)
    targets: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        group_count = self.rng.integers(self.row_count // 25 + 5, self.row_count // 4 + 6)
        unit_count = 6 if self.design == "interventions" else group_count
        self.units: IntArray = np.sort(self.rng.integers(unit_count, size=self.row_count))
        self._lagged_fraction = self.rng.random()
        self._persistence = 0.0

    @property
    def observed(self) -> list[int]:
        """The indices of the variables that are recorded."""
        return [index for index, each in enumerate(self.variables) if each.values is not None]

    def sample_inputs(self, parents: Sequence[int]) -> FloatArray:
        """Return (N, parents) standardised: random effects of a nominal parent, at random lags."""
        inputs = np.zeros((self.row_count, len(parents)))
        for index, parent in enumerate(self.variables[each] for each in parents):
            cause = parent.cause
            if parent.nominal:
                cause = self.rng.normal(size=int(cause.max()) + 1)[cause.astype(np.int64)]
            if self.design == "series" and self.rng.random() < self._lagged_fraction:
                cause = np.roll(cause, 1 + (self.rng.random() < 0.2))
            inputs[:, index] = cause
        return standardize_values(inputs).clip(-8, 8)

    def apply_design(self, values: FloatArray) -> FloatArray:
        """Return the next variable's standardised `values`, with the effects of the design."""
        rng, values = self.rng, standardize_values(values)
        if self.design == "series" and rng.random() < 0.85:
            self._persistence = rng.uniform(0.2, 0.95)
            values = lfilter([1], [1, -self._persistence], values)
        elif self.design == "groups":
            effects = rng.normal(size=self.units.max() + 1)[self.units]
            values = values + rng.uniform(0, 1.2) * effects
            if rng.random() < 0.2:
                sizes = np.bincount(self.units).clip(1)
                values = (np.bincount(self.units, values) / sizes)[self.units]
        elif self.design == "interventions" and rng.random() < 0.4:
            self.targets[experiment := len(self.targets) + 1] = len(self.variables)
            forced = rng.normal(rng.normal(), rng.uniform(0.3, 1.2), self.row_count)
            values = np.where(self.units == experiment, forced, values)
        return standardize_values(values)

    def add_variable(
        self,
        parents: Sequence[int],
        cause: FloatArray,
        values: FloatArray | None,
        nominal: bool = False,
    ) -> int:
        """Append a variable, and return its index. The arguments are the fields of `Variable`."""
        self.variables.append(Variable([*parents], cause, values, nominal, self._persistence > 0))
        self._persistence = 0.0
        return len(self.variables) - 1

    def add_latent_root(self, class_count: int = 0) -> int:
        """Append a latent factor, or latent populations if `class_count` is positive."""
        if class_count:
            classes = self.rng.choice(
                class_count, self.row_count, p=self.rng.dirichlet(np.full(class_count, 3))
            )
            return self.add_variable([], classes.astype(np.float64), None, nominal=True)
        return self.add_variable([], self.apply_design(self.rng.normal(size=self.row_count)), None)

    def hide_variables(self, count: int) -> None:
        """Make `count` recorded variables latent, most likely those with many children."""
        observed = self.observed
        child_counts = [sum(j in each.parents for each in self.variables) for j in observed]
        weights = np.square(child_counts) + 0.3
        for index in self.rng.choice(observed, count, replace=False, p=weights / weights.sum()):
            self.variables[index].values = None
