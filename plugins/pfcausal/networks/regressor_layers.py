"""The mean layer, the noise layer and the head of the regressor. Axes are as in `ridge.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import nn

from pfcausal.networks.architecture import RegressorArchitecture
from pfcausal.networks.arrays import (
    Array,
    apply_sigmoid,
    apply_silu,
    apply_softmax,
    average_rows,
    get_namespace,
    get_parameters,
    interpolate_linearly,
    stack_channels,
)
from pfcausal.networks.layers import (
    Perceptron,
    compress_tails,
    encode_gain,
    encode_positive,
    project_rows,
)
from pfcausal.networks.mixture import Mixture
from pfcausal.networks.ridge import MetricState, RidgeFit, RidgeLayer

NOISE_CHANNEL_COUNT = 5
_MAX_POOLED_ROW_COUNT = 2048
# The initial logits, mean offsets and log scales of the mixture's components.
_INITIAL_COMPONENTS = [[1.5, 0, 0, -2], [0, 0.5, -0.5, 0], [0, -0.3, -0.3, 0.9]]


@dataclass
class Estimate:
    """The current estimate of the target's conditional distribution, which each layer updates."""

    target: Array  # (B, 2, n) standardised values and normal scores
    log_jacobian: Array  # (B, 1) mean log derivative of the first scale by the second
    state: Array  # (B, state_size)
    standard_weight: Array  # (B, 1) 1 for the standardised scale, 0 for the normal scores
    held_out: Array  # (B, 2, N)
    fitted: Array  # (B, 2, N)
    log_noise_scale: Array  # (B, N) relative to the typical residual
    log_leverage: Array  # (B, N) of the last mean layer
    row_weights: Array  # (B, n)
    row_features: list[Array]  # each (B, channels, N)

    def interpolate_scales(self, values: Array) -> Array:
        """Reduce `values` (B, 2 scales, rows) to (B, rows) by `standard_weight`."""
        return interpolate_linearly(values[:, 1], values[:, 0], self.standard_weight)

    @cached_property
    def residuals(self) -> tuple[Array, Array]:
        """The standardised leave-one-out residuals (B, n) and their scale (B, 1)."""
        context_size, exp = self.target.shape[-1], get_namespace(self.target).exp
        residuals = self.interpolate_scales(self.target - self.held_out[..., :context_size])
        residuals = residuals * exp(-self.log_noise_scale[:, :context_size])
        scale = 1.25 * average_rows(abs(residuals)) + 1e-3
        return residuals / scale, scale


class MeanLayer(nn.Module):
    """Regress the target, move the estimate towards the fit, and reweight the rows."""

    def __init__(
        self, architecture: RegressorArchitecture, landmark_count: int, use_hinges: bool
    ) -> None:
        super().__init__()
        state_size = architecture.state_size
        self.ridge = RidgeLayer(architecture, landmark_count, use_hinges)
        self.update = Perceptron(state_size + 21, architecture.update_hidden_size, state_size)
        self.gates = Perceptron(state_size, architecture.hidden_size, 5)

    def forward(
        self,
        estimate: Estimate,
        metric_state: MetricState,
        landmark_counts: Sequence[int] | None = None,
    ) -> tuple[Estimate, RidgeFit]:
        """Return the updated estimate and the fit. `landmark_counts` is as in `RidgeLayer`."""
        target, context_size = estimate.target, estimate.target.shape[-1]
        xp, log_priority = get_namespace(target), None
        if estimate.row_features:
            # After the first layer, rows with large residuals are likelier to be landmarks.
            log_priority = 2.5 * xp.log(abs(estimate.residuals[0]) + 0.5)
        fit = self.ridge(
            metric_state,
            estimate.state,
            target,
            estimate.row_weights,
            log_priority,
            landmark_counts,
        )
        step = fit.held_out - estimate.held_out
        old_errors = target - estimate.held_out[..., :context_size]
        new_errors = target - fit.held_out[..., :context_size]
        errors = stack_channels([old_errors, new_errors, (old_errors + new_errors) / 2])
        log_mae = xp.log(average_rows(abs(errors))[..., 0] + 1e-3)  # (B, 3, 2 scales)
        log_rmse = _compute_log_rms(errors)[..., 0]
        scale_gain = estimate.log_jacobian + log_mae[:, 1, 1:] - log_mae[:, 1, :1]
        gains = [(each[:, :1] - each[:, 1:]).reshape(-1, 4) for each in (log_mae, log_rmse)]
        gains += [scale_gain, _compute_log_rms(target[:, 1]) - log_rmse[:, 1, 1:]]
        encoded_gains = encode_gain(xp.concat(gains, 1), context_size)
        features = [
            estimate.state,
            fit.summary,
            log_mae[:, 1],
            3 * (log_rmse[:, 1] - log_mae[:, 1] - 0.23),
            3 * (log_mae[:, 0] - log_mae[:, 1]),
            encoded_gains[:, :-2],
            xp.asinh(5 * scale_gain),
            encoded_gains[:, -2:],
            _compute_slope(old_errors[:, 1], step[:, 1, :context_size]),
            estimate.standard_weight,
        ]
        state = estimate.state + self.update(xp.concat(features, 1))
        gates = self.gates(state).T[..., None]
        step_gate, leverage_gate, scale_gate, outlier_gate, variance_gate = gates

        log_leverage = encode_positive(fit.leverage) + 1
        step_size = apply_sigmoid(3 * step_gate + 1.5 + 3 * leverage_gate * log_leverage)[:, None]
        estimate = replace(
            estimate,
            state=state,
            standard_weight=apply_sigmoid(4 * scale_gate + (10 * scale_gain).clip(-4, 4)),
            log_leverage=log_leverage,
            held_out=estimate.held_out + step_size * step,
            fitted=interpolate_linearly(estimate.fitted, fit.fitted, step_size),
        )
        residuals, scale = estimate.residuals
        outlier_scores = residuals**2 * xp.exp((2 * outlier_gate - 3).clip(-8, 1))
        exponent = -2 * apply_sigmoid(variance_gate)
        weights = xp.exp(exponent * estimate.log_noise_scale[:, :context_size])
        weights = weights / (1 + outlier_scores)
        estimate.row_weights = weights / average_rows(weights)
        change = compress_tails((estimate.interpolate_scales(step) / scale).clip(-30, 30))
        estimate.row_features = [*estimate.row_features, change[:, None], log_leverage[:, None]]
        return estimate, fit


class NoiseLayer(nn.Module):
    """Regress the log magnitude of the residuals and four statistics of their distribution."""

    def __init__(
        self, architecture: RegressorArchitecture, landmark_count: int, use_hinges: bool
    ) -> None:
        super().__init__()
        state_size = architecture.state_size
        self.ridge = RidgeLayer(architecture, landmark_count, use_hinges, log_penalty=1.5)
        self.update = Perceptron(
            state_size + 3 * NOISE_CHANNEL_COUNT + 4, architecture.update_hidden_size, state_size
        )
        self.gates = Perceptron(state_size, architecture.hidden_size, NOISE_CHANNEL_COUNT + 1)

    def forward(self, estimate: Estimate, metric_state: MetricState) -> tuple[Estimate, RidgeFit]:
        """Return the estimate with an updated noise scale, and the fit."""
        residuals, _ = estimate.residuals
        xp, context_size = get_namespace(residuals), residuals.shape[-1]
        fourier = [xp.sin(1.5 * residuals), xp.cos(3 * residuals), xp.sin(3 * residuals)]
        targets = stack_channels([xp.log(abs(residuals) + 0.4), residuals.clip(-3, 3), *fourier])
        targets = targets - average_rows(targets)
        fit = self.ridge(metric_state, estimate.state, targets, xp.ones_like(residuals))
        predicted = fit.held_out[..., :context_size]
        gain = (_compute_log_rms(targets) - _compute_log_rms(targets - predicted))[..., 0]
        mean_log_leverage = average_rows(estimate.log_leverage[:, :context_size])
        centered_leverage = estimate.log_leverage - mean_log_leverage
        features = [
            estimate.state,
            fit.summary,
            encode_gain(gain, context_size),
            xp.asinh(10 * gain),
            _compute_slope(targets, predicted)[..., 0],
            _compute_slope(targets[:, 0], centered_leverage[:, :context_size]),
            encode_gain(gain.sum(1, keepdims=True), context_size),
        ]
        state = estimate.state + self.update(xp.concat(features, 1))
        gates = self.gates(state)[..., None]
        gated = 3 * apply_sigmoid(3 * gates[:, 1:] - 0.5) * fit.held_out
        log_noise_scale = estimate.log_noise_scale + gated[:, 0] + gates[:, 0] * centered_leverage
        log_leverage = encode_positive(fit.leverage[:, None]) + 1
        return replace(
            estimate,
            state=state,
            log_noise_scale=log_noise_scale.clip(-4, 3),
            row_features=[*estimate.row_features, gated, log_leverage],
        ), fit


class MixtureHead(nn.Module):
    """Pool the context residuals, and output a Gaussian mixture for each predicted row."""

    def __init__(self, architecture: RegressorArchitecture, row_feature_count: int) -> None:
        super().__init__()
        state_size, hidden_size = architecture.state_size, architecture.hidden_size
        embedding_size, head_size = architecture.residual_embedding_size, architecture.head_size
        component_count = architecture.component_count
        self.residual_encoder = nn.Sequential(nn.Linear(6, embedding_size), nn.SiLU())
        self.update = Perceptron(
            state_size + embedding_size + 5, architecture.update_hidden_size, state_size
        )
        self.model_weight = Perceptron(state_size, hidden_size, 1)
        self.row_projection = nn.Linear(row_feature_count, head_size)
        self.state_projection = nn.Linear(state_size, head_size)
        self.output = nn.Sequential(
            nn.SiLU(), Perceptron(head_size, hidden_size, 3 * component_count)
        )
        bias = [row[k % len(row)] for row in _INITIAL_COMPONENTS for k in range(component_count)]
        self.output_bias = nn.Parameter(torch.tensor(bias))

    def forward(self, estimate: Estimate, bin_widths: Array, first_row: int) -> Mixture:
        """Predict the rows from `first_row` on. `bin_widths` (B, n) are in normal scores."""
        residuals, scale = estimate.residuals
        xp, context_size = get_namespace(residuals), residuals.shape[-1]
        mean = estimate.interpolate_scales(estimate.held_out)
        log_noise_scale = estimate.log_noise_scale
        residual_features = [
            2 * compress_tails(residuals.clip(-30, 30)),
            xp.log(residuals**2 + 0.03),
            xp.cos(2 * residuals),
            mean[:, :context_size],
            log_noise_scale[:, :context_size],
            2 * bin_widths,
        ]
        pooled_rows = stack_channels(residual_features)[..., :_MAX_POOLED_ROW_COUNT]
        weight, bias = get_parameters(self.residual_encoder, mean)
        encoded_rows = project_rows(weight, bias, pooled_rows)
        target = estimate.interpolate_scales(estimate.target)
        log_scale = xp.log(scale) + average_rows(log_noise_scale[:, :context_size])
        explained_nats = xp.log(1.25 * average_rows(abs(target)) + 1e-3) - log_scale
        gaussian_gain = _compute_log_rms(target) - log_scale - _compute_log_rms(residuals)
        encoded_gain = encode_gain(explained_nats, context_size)
        features = [
            estimate.state,
            5 * average_rows(apply_silu(encoded_rows))[..., 0],
            log_scale,
            explained_nats,
            estimate.standard_weight,
            encoded_gain,
            encode_gain(gaussian_gain, context_size),
        ]
        state = estimate.state + self.update(xp.concat(features, 1))

        moments = stack_channels([compress_tails(mean), log_noise_scale, estimate.held_out[:, 1]])
        rows = xp.concat([part[..., first_row:] for part in [*estimate.row_features, moments]], 1)
        output = self._predict_components(rows, state).reshape(len(rows), 3, -1, rows.shape[-1])
        noise_scale = (scale * xp.exp(log_noise_scale[:, first_row:]))[:, None]
        fields = {
            "weights": apply_softmax(output[:, 0], 1),
            "means": mean[:, None, first_row:] + noise_scale * output[:, 1],
            "standard_deviations": noise_scale * xp.exp(output[:, 2].clip(-4, 4)),
            "standard_weight": estimate.standard_weight,
            "model_weight": apply_sigmoid(4 * self.model_weight(state) + 2 * encoded_gain),
            "explained_nats": explained_nats[:, 0],
        }
        return Mixture(**{name: torch.as_tensor(array) for name, array in fields.items()})

    def _predict_components(self, rows: Array, state: Array) -> Array:
        """Map `rows` (B, features, Q) to logits, offsets and log scales, on axis 1."""
        row_weight, row_bias = get_parameters(self.row_projection, rows)
        state_weight, state_bias = get_parameters(self.state_projection, rows)
        hidden_weight, hidden_bias, weight, bias = get_parameters(self.output, rows)
        rows = project_rows(
            row_weight, row_bias + state_bias + (state[:, None] @ state_weight.T)[:, 0], rows
        )
        rows = project_rows(hidden_weight, hidden_bias, apply_silu(rows))
        return project_rows(weight, bias + get_parameters(self, rows)[0], apply_silu(rows))


def _compute_log_rms(values: Array) -> Array:
    return get_namespace(values).log(average_rows(values * values) + 1e-6) / 2


def _compute_slope(values: Array, predictor: Array) -> Array:
    """Return the least-squares slope through the origin, clamped to [-2, 2]."""
    variance = average_rows(predictor * predictor)
    return (average_rows(values * predictor) / (variance + 1e-5)).clip(-2, 2)
