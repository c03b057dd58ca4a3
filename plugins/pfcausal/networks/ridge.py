"""The layer of both score networks: a ridge regression that is solved in context.

Axes: B tasks, N rows of which the first n are the context, D inputs, m landmarks, M features,
C target channels. The row axis is last, so that element-wise operations run on contiguous memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from pfcausal.networks.architecture import RidgeArchitecture
from pfcausal.networks.arrays import (
    Array,
    apply_sigmoid,
    average_rows,
    create_array,
    create_identity,
    fill_array,
    gather_rows,
    get_diagonal,
    get_namespace,
    get_parameters,
    interpolate_linearly,
    pad_rows,
    stack_features,
    stop_gradient,
)
from pfcausal.networks.layers import Perceptron, encode_positive
from pfcausal.networks.solver import DesignFactors, RidgeSolution, solve_ridge

INPUT_FEATURE_COUNT = 4
_INVERSE_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass
class MetricState:
    """The inputs of each task, with the distance metric that the layers have learned for them."""

    parents: Array  # (B, 2, D, N) standardised values and normal scores
    covariance: Array  # (B, D, D)
    precision: Array  # (B, D, D)
    input_features: Array  # (B, D, INPUT_FEATURE_COUNT) fixed statistics of each input
    column_states: Array  # (B, D, column_state_size)
    metric: Array  # (B, D, D)

    @classmethod
    def from_parents(
        cls, parents: Array, nominal: Array, context_size: int, column_state_size: int
    ) -> "MetricState":
        """Start from the Euclidean metric. `nominal` (B, D) is 1 for an indicator input."""
        task_count, _, input_count, _ = parents.shape
        standard, normal = parents[:, 0, :, :context_size], parents[:, 1, :, :context_size]
        identity, xp = create_identity(input_count, parents), get_namespace(parents)
        covariance = normal @ normal.mT / context_size + 0.02 * identity
        precision = xp.linalg.inv(covariance)
        features = [
            nominal,
            encode_positive(average_rows((standard - normal) ** 2)[..., 0]) + 1,
            encode_positive(get_diagonal(covariance)),
            encode_positive(get_diagonal(precision)),
        ]
        column_states = fill_array((task_count, input_count, column_state_size), 0, parents)
        metric = xp.zeros_like(covariance) + identity / input_count
        return cls(parents, covariance, precision, stack_features(features), column_states, metric)


@dataclass
class RegressionFunction:
    """The coefficients and features from which the gradient of a fitted function is computed."""

    additive: Array  # (B, C, terms * D) coefficients of each input's linear and hinge terms
    radial: Array  # (B, C, m) coefficients of the landmarks
    inputs: Array  # (B, D, N)
    landmarks: Array  # (B, D, m)
    hinges: Array  # (B, knots, D, N)
    design: DesignFactors


@dataclass
class RidgeFit:
    """The output of a `RidgeLayer`."""

    held_out: Array  # (B, C, N) leave-one-out predictions on context rows, else `fitted`
    fitted: Array  # (B, C, N)
    leverage: Array  # (B, N) predictive variance over noise variance
    summary: Array  # (B, 2) log penalty and log mean leverage
    effective_df: Array  # (B,) the trace of the hat matrix
    function: RegressionFunction | None  # None if the landmark count was given per task


class RidgeLayer(nn.Module):
    """Ridge regression on linear terms, optional hinges and multiquadric radial basis functions.

    The basis functions are centred on context rows, the landmarks. Two MLPs set the penalties
    and the shape parameter of the multiquadrics.
    """

    def __init__(
        self,
        architecture: RidgeArchitecture,
        landmark_count: int,
        use_hinges: bool,
        log_penalty: float = -1.0,
    ) -> None:
        super().__init__()
        self.log_penalty = log_penalty
        self.knots = architecture.knots * use_hinges
        log_shape = torch.linspace(-1, 1, landmark_count)[torch.randperm(landmark_count)]
        self.log_shape = nn.Parameter(log_shape)
        self.hyperparameters = Perceptron(architecture.state_size, architecture.hidden_size, 5)
        self.column_hyperparameters = Perceptron(
            architecture.column_state_size + INPUT_FEATURE_COUNT, architecture.hidden_size, 4
        )

    def forward(
        self,
        metric_state: MetricState,
        state: Array,
        targets: Array,
        weights: Array,
        log_priority: Array | None = None,
        landmark_counts: Sequence[int] | None = None,
    ) -> RidgeFit:
        """Fit the context rows and predict all rows.

        Args:
            metric_state: the inputs and their metric.
            state: (B, state_size) the state of each task.
            targets: (B, C, n) the targets of the context rows.
            weights: (B, n) the weights of the context rows.
            log_priority: (B, n) the unnormalised log probability of sampling a row as a landmark.
                By default the landmarks are the first rows.
            landmark_counts: fewer landmarks for each task, with a proportional penalty.
        """
        xp, parents = get_namespace(targets), metric_state.parents
        shape_offsets = get_parameters(self, targets)[0]
        context_size, max_landmark_count = targets.shape[-1], len(shape_offsets)
        task_count, _, input_count, row_count = parents.shape
        per_task = self.hyperparameters(state)
        per_column = self.column_hyperparameters(
            xp.concat([metric_state.column_states, metric_state.input_features], -1)
        ).mT
        standard_weight = apply_sigmoid(3 * per_column[:, 3, :, None] + 1)
        inputs = interpolate_linearly(parents[:, 1], parents[:, 0], standard_weight)
        knot_offsets = inputs[:, None] - create_array(self.knots, inputs)[:, None, None]
        hinges = xp.sqrt(knot_offsets * knot_offsets + 0.1)
        padded_weights = pad_rows(weights, row_count, 1)[:, None]
        sqrt_weights, ones = xp.sqrt(padded_weights), xp.ones_like(padded_weights)
        additive_terms = [
            part.reshape(task_count, part.shape[1] * input_count, row_count)
            for part in (parents, hinges)
        ]
        terms = xp.concat([pad_rows(targets, row_count, 0), ones, *additive_terms], 1)
        squared_norms = (inputs * (metric_state.metric @ inputs)).sum(1, keepdims=True)
        points = xp.concat([inputs, squared_norms, ones], 1) * padded_weights

        log_shape = 2 * per_task[:, :1] - 1.5 + shape_offsets
        log_penalty = 3 * per_task[:, 1:2] + self.log_penalty
        by_term = -3 * (per_task[:, 2:, None] + per_column[:, :3]) + (self.log_penalty + 1)
        term_penalties = [by_term[:, term] for term in [0, 1] + [2] * len(self.knots)]
        intercept_penalty = fill_array((task_count, 1), -8, by_term)
        term_penalty = xp.concat([intercept_penalty, *term_penalties], 1)

        def solve_tasks(
            tasks: Array, landmark_count: int
        ) -> tuple[RidgeSolution, Array, DesignFactors]:
            landmarks = _sample_landmarks(
                inputs[tasks, :, :context_size],
                landmark_count,
                None if log_priority is None else log_priority[tasks],
            )
            expansion = _expand_distances(landmarks, metric_state.metric[tasks], log_shape[tasks])
            log_fraction = math.log((landmark_count or 1) / (max_landmark_count or 1))
            radial = log_penalty[tasks] + xp.full_like(expansion[..., 0], log_fraction)
            penalty = xp.exp(xp.concat([term_penalty[tasks], radial], 1).clip(-9, 10))
            design = DesignFactors(terms[tasks], sqrt_weights[tasks], expansion, points[tasks])
            return solve_ridge(design, context_size, penalty), landmarks, design

        if landmark_counts is None:
            solution, landmarks, design = solve_tasks(slice(None), max_landmark_count)
            fitted, hat, coefficients = solution
            term_count = term_penalty.shape[1]
            additive, radial = coefficients[..., 1:term_count], coefficients[..., term_count:]
            function = RegressionFunction(additive, radial, inputs, landmarks, hinges, design)
        else:
            function = None
            fitted, hat = xp.empty_like(terms[:, : targets.shape[1]]), xp.empty_like(ones[:, 0])
            for landmark_count in set(landmark_counts):
                tasks = [k for k, count in enumerate(landmark_counts) if count == landmark_count]
                fitted[tasks], hat[tasks], _ = solve_tasks(tasks, landmark_count)[0]

        fitted, context_hat = fitted / sqrt_weights, hat[:, :context_size].clip(None, 0.97)
        # The closed form of the leave-one-out residual is residual / (1 - hat).
        inflation = 1 / (1 - context_hat)
        leave_one_out = targets - (targets - fitted[..., :context_size]) * inflation[:, None]
        effective_df = context_hat.sum(1)
        mean_log_leverage = encode_positive(effective_df[:, None] / context_size) + 1
        context_leverage = hat[:, :context_size] / weights * inflation
        return RidgeFit(
            held_out=xp.concat([leave_one_out, fitted[..., context_size:]], -1),
            fitted=fitted,
            leverage=xp.concat([context_leverage, hat[:, context_size:]], -1),
            summary=xp.concat([log_penalty / 4, mean_log_leverage], 1),
            effective_df=effective_df,
            function=function,
        )


def _expand_distances(landmarks: Array, metric: Array, log_shape: Array) -> Array:
    """Return the map (B, m, D + 2) from (inputs, squared norm, 1) to squared distance + shape."""
    xp, mapped = get_namespace(landmarks), metric @ landmarks
    shape = xp.exp(log_shape[:, None, : landmarks.shape[-1]].clip(-6, 4))
    offsets = (landmarks * mapped).sum(1, keepdims=True) + shape
    return xp.concat([-2 * mapped, xp.ones_like(offsets), offsets * (1 + 1e-5)], 1).mT


def _sample_landmarks(context: Array, count: int, log_priority: Array | None) -> Array:
    """Sample up to `count` rows of `context` (B, D, n) by Gumbel top-k with quasi-random noise."""
    context_size = context.shape[-1]
    if log_priority is None or count >= context_size:
        return context[..., :count]
    keys = stop_gradient(log_priority) + create_array(_get_gumbel_noise(context_size), context)
    if isinstance(keys, np.ndarray):
        return gather_rows(context, np.sort(keys.argpartition(-count)[:, -count:]))
    return gather_rows(context, keys.topk(count, sorted=False).indices.sort().values)


@lru_cache(16)
def _get_gumbel_noise(row_count: int) -> np.ndarray:
    uniform = (np.arange(1, row_count + 1) * _INVERSE_GOLDEN_RATIO) % 1
    return -np.log(-np.log(uniform)).astype(np.float32)
