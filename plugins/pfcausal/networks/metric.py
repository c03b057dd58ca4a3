"""The layer between two ridge layers, which updates the distance metric of the second.

The axes are defined in `ridge.py`.
"""

from dataclasses import replace

import torch
from torch import nn

from pfcausal.networks.architecture import RidgeArchitecture
from pfcausal.networks.arrays import (
    Array,
    apply_sigmoid,
    apply_softmax,
    average_rows,
    create_array,
    create_identity,
    get_diagonal,
    get_namespace,
    get_parameters,
    stack_channels,
    stack_features,
)
from pfcausal.networks.layers import MAX_TRAINED_CONTEXT_SIZE, Perceptron, encode_positive
from pfcausal.networks.ridge import INPUT_FEATURE_COUNT, MetricState, RegressionFunction, RidgeFit

_GRADIENT_ROW_COUNT = 256
_GRADIENT_FEATURE_COUNT = 9


class MetricLayer(nn.Module):
    """Update a Mahalanobis metric from the average gradient outer product of a fitted function."""

    def __init__(self, architecture: RidgeArchitecture) -> None:
        super().__init__()
        state_size, column_state_size = architecture.state_size, architecture.column_state_size
        self.knots = architecture.knots
        self.update = Perceptron(
            column_state_size + INPUT_FEATURE_COUNT + _GRADIENT_FEATURE_COUNT + state_size,
            architecture.update_hidden_size,
            column_state_size + 2,
        )
        self.mixing = Perceptron(state_size, architecture.hidden_size, 5)
        self.mixing_bias = nn.Parameter(torch.tensor([1.0, -1.0, -1.0, -2.0, 0.0]))

    def forward(
        self,
        metric_state: MetricState,
        state: Array,
        fit: RidgeFit,
        channel_weights: Array,
        context_size: int,
    ) -> MetricState:
        """Return `metric_state` with a new metric and new column states.

        Args:
            metric_state: the state that `fit` was computed with.
            state: (B, state_size) the state of each task.
            fit: the output of the preceding ridge layer.
            channel_weights: (B, G, C) combines the channels into the G functions to differentiate.
            context_size: the number of context rows.
        """
        function, covariance = fit.function, metric_state.covariance
        assert function is not None
        xp, (task_count, input_count, _) = get_namespace(state), covariance.shape
        additive = channel_weights @ function.additive
        additive = additive.reshape(task_count, additive.shape[1], -1, input_count)
        gradients = self._compute_gradients(
            metric_state.metric, function, additive, channel_weights @ function.radial, context_size
        )
        mean = average_rows(gradients)  # (B, G, D, 1)
        centered = gradients - mean
        nonlinear = (centered @ centered.mT).sum(1) / gradients.shape[-1]
        linear = mean[..., 0].mT @ mean[..., 0]
        magnitudes = stack_features([get_diagonal(nonlinear), get_diagonal(linear)])  # (B, D, 2)
        fractions = magnitudes / (magnitudes.sum(1, keepdims=True) + 1e-6)
        log_fractions = encode_positive(fractions)
        features = [
            metric_state.column_states,
            metric_state.input_features,
            log_fractions,
            encode_positive((additive[:, :, :2] ** 2).sum(1).mT),
            xp.log1p(magnitudes * (min(context_size, MAX_TRAINED_CONTEXT_SIZE) / 10)) / 3,
            encode_positive(magnitudes),
            encode_positive(get_diagonal(metric_state.metric))[..., None],
            state[:, None] + xp.zeros_like(magnitudes[..., :1]),
        ]
        output = self.update(xp.concat(features, -1))

        gate = apply_sigmoid(3 * output[..., 0] + 2 + log_fractions[..., 0])
        diagonal = xp.exp((3 * output[..., 1]).clip(-8, 4)) * xp.sqrt(fractions[..., 0] + 1e-3)
        candidates = [nonlinear, linear, metric_state.metric, metric_state.precision]
        candidates.append(diagonal[..., None] * create_identity(input_count, state))
        weights = apply_softmax(3 * self.mixing(state) + get_parameters(self, state)[0], -1)
        normalized = _normalize_metric(stack_channels(candidates), covariance[:, None])
        metric = (weights[..., None, None] * normalized).sum(1)
        metric = _normalize_metric(metric * gate[:, :, None] * gate[:, None], covariance)
        column_states = metric_state.column_states + output[..., 2:]
        return replace(metric_state, column_states=column_states, metric=metric)

    def _compute_gradients(
        self,
        metric: Array,
        function: RegressionFunction,
        additive: Array,
        radial: Array,
        context_size: int,
    ) -> Array:
        """Return the gradients (B, G, D, rows) of the fitted functions on the first rows."""
        row_count = min(context_size, _GRADIENT_ROW_COUNT)
        inputs, xp = function.inputs[:, None, :, :row_count], get_namespace(metric)
        landmarks = xp.concat([function.landmarks, xp.ones_like(function.landmarks[:, :1])], 1)
        inverse_distances = function.design.compute_inverse_distances(row_count)
        sums = (radial[:, :, None] * landmarks[:, None]) @ inverse_distances[:, None]
        gradients = metric[:, None] @ (inputs * sums[:, :, -1:] - sums[:, :, :-1])
        gradients = gradients + additive[:, :, :2].sum(2)[..., None]
        if function.hinges.shape[1]:
            knots = create_array(self.knots, inputs)[:, None, None]
            hinge_slopes = (inputs - knots) / function.hinges[..., :row_count]
            gradients = gradients + (additive[:, :, 2:, :, None] * hinge_slopes[:, None]).sum(2)
        return gradients


def _normalize_metric(metric: Array, covariance: Array) -> Array:
    """Scale `metric` so that rows with this `covariance` have a mean squared norm of 1."""
    return metric / ((metric * covariance).sum((-1, -2), keepdims=True) + 1e-7)
