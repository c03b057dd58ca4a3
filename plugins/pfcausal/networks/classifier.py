"""The prior-fitted network (Müller et al., 2022) for categorical targets.

Ridge layers regress the class indicators. Class counts among the context rows with the same
parent configuration are further features, which suits discrete parents. One small network, shared
by all K classes, maps the features to logits. The axes are defined in `ridge.py`.
"""

import torch
from torch import nn

from pfcausal.networks.architecture import ClassifierArchitecture
from pfcausal.networks.arrays import (
    Array,
    apply_sigmoid,
    apply_silu,
    apply_softmax,
    average_rows,
    create_array,
    create_identity,
    fill_array,
    gather_rows,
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
    encode_task_size,
    project_rows,
)
from pfcausal.networks.metric import MetricLayer
from pfcausal.networks.mixture import MIN_MARGINAL_WEIGHT
from pfcausal.networks.ridge import MetricState, RidgeLayer

_MAX_CALIBRATION_ROW_COUNT = 1024
_ROW_FEATURE_COUNT = 13


class Classifier(nn.Module):
    """Predict a categorical target from its parents and the context rows, in one forward pass."""

    def __init__(self, architecture: ClassifierArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        state_size = architecture.state_size
        update_sizes = state_size + 9, architecture.update_hidden_size, state_size + 2
        self.state_encoder = Perceptron(9, architecture.hidden_size, state_size)
        self.ridges = nn.ModuleList(
            RidgeLayer(architecture, *options, log_penalty=1)
            for options in zip(architecture.landmark_counts, architecture.hinges, strict=True)
        )
        self.updates = nn.ModuleList(Perceptron(*update_sizes) for _ in self.ridges)
        self.metrics = nn.ModuleList(MetricLayer(architecture) for _ in self.ridges[2:])
        self.initial_head = _LogitHead(architecture, architecture.initial_head_size)
        self.calibration = Perceptron(*update_sizes)
        self.final_head = _LogitHead(architecture, architecture.final_head_size)

    def forward(
        self,
        parents: Array,
        nominal: Array,
        configurations: Array,
        labels: Array,
        class_features: Array,
        first_row: int,
    ) -> tuple[Array, Array]:
        """Predict the Q rows from `first_row` on.

        Args:
            parents: (B, 2, D, N) the inputs as standardised values and as normal scores.
            nominal: (B, D) 1 where an input is an indicator.
            configurations: (B, N) an index from 0, equal for rows with equal parent values.
            labels: (B, n) the class of each context row.
            class_features: (B, 2, K) each class's marginal probability, and its normal score
                if the classes are ordered or else 0.
            first_row: n to predict the query rows, or 0 to add leave-one-out predictions of the
                context rows.

        Returns:
            The class probabilities (B, K, Q), and the log-likelihood gain per context row (B,).
        """
        xp, context_size = get_namespace(parents), labels.shape[-1]
        prior, score = class_features[:, 0, :, None], class_features[:, 1, :, None]  # (B, K, 1)
        log_prior = xp.log(prior)
        score = score - (prior * score).sum(1, keepdims=True)
        score = score / xp.sqrt((prior * score**2).sum(1, keepdims=True) + 1e-6)
        classes = xp.arange(prior.shape[1], device=labels.device)[:, None]
        one_hot = create_array(labels[:, None] == classes, prior)  # (B, K, n)
        counts, totals = _count_classes(configurations, one_hot)
        log_count_ratios = [
            xp.log((counts + alpha * prior) / (totals + alpha)) - log_prior for alpha in (1, 10)
        ]
        count_gains = xp.concat([_average_at_labels(each, one_hot) for each in log_count_ratios], 1)
        log_totals = xp.log1p(totals) / 3
        task_features = [
            *encode_task_size(context_size, parents),
            encode_gain(count_gains, context_size),
            count_gains,
            (prior * log_prior).sum(1),
            xp.sign(abs(score).sum(1)),
            average_rows(log_totals[:, 0, :context_size]),
        ]
        state = 5 * self.state_encoder(xp.concat(task_features, 1))

        metric_state = MetricState.from_parents(
            parents, nominal, context_size, self.architecture.column_state_size
        )
        state, linear_lift, lift, log_leverage = self._regress_indicators(
            metric_state, state, one_hot, prior, score
        )
        trend = score * (prior * score * lift).sum(1, keepdims=True)
        row_features = [
            _encode_lift(linear_lift),
            _encode_lift(lift),
            *map(compress_tails, (lift, linear_lift, trend)),
            (prior * (1 + lift)).clip(-1, 2) * 2 - 1,
            *(ratio / 2 for ratio in log_count_ratios),
            xp.log1p(counts) / 3,
            log_totals,
            log_leverage,
            log_prior / 2,
            abs(score),
        ]
        features = fill_array((*lift.shape[:2], _ROW_FEATURE_COUNT, lift.shape[2]), 0, lift)
        for index, feature in enumerate(row_features):
            features[:, :, index] = feature

        row_count = min(context_size, _MAX_CALIBRATION_ROW_COUNT)
        initial_logits = self.initial_head(features, state)
        fit_features, explained_nats = _evaluate_temperatures(
            initial_logits[..., :row_count], log_prior, one_hot[..., :row_count], context_size
        )
        output = self.calibration(xp.concat([state, fit_features], 1))
        log_inverse_temperature, weight_gate = output[:, :1, None], output[:, 1:2, None]
        logits = xp.exp(log_inverse_temperature.clip(-3, 3)) * initial_logits[..., first_row:]
        logits = logits + self.final_head(features[..., first_row:], state + output[:, 2:])
        model_weight = (1 - MIN_MARGINAL_WEIGHT) * apply_sigmoid(
            4 * weight_gate + 1 + 2 * encode_gain(explained_nats, context_size)[:, None, None]
        )
        probability = interpolate_linearly(
            prior, apply_softmax(log_prior + logits, 1), model_weight
        )
        return torch.as_tensor(probability), torch.as_tensor(explained_nats)

    def _regress_indicators(
        self,
        metric_state: MetricState,
        state: Array,
        one_hot: Array,
        prior: Array,
        score: Array,
    ) -> tuple[Array, Array, Array, Array]:
        """Return the state, the first and the last layer's lift, and the log leverage.

        The lift (B, K, N) is P(class | parents) / P(class) - 1.
        """
        xp, (task_count, class_count, context_size) = get_namespace(prior), one_hot.shape
        sqrt_prior = xp.sqrt(prior)
        targets = (one_hot - prior) / sqrt_prior
        weights, identity = xp.ones_like(one_hot[:, 0]), create_identity(class_count, prior)
        estimates = [
            fill_array((task_count, class_count, metric_state.parents.shape[-1]), 0, prior)
        ]
        for depth, (ridge, update) in enumerate(zip(self.ridges, self.updates, strict=True)):
            fit = ridge(metric_state, state, targets, weights)
            old_errors = targets - estimates[-1][..., :context_size]
            new_errors = targets - fit.held_out[..., :context_size]
            errors = stack_channels([old_errors, new_errors, (old_errors + new_errors) / 2])
            ordinal_errors = (sqrt_prior * score).mT[:, None] @ errors
            nominal_loss, ordinal_loss = (
                xp.log(average_rows(each**2).sum((2, 3)) + 1e-4) / 2
                for each in (errors, ordinal_errors)
            )
            losses = nominal_loss * (class_count - 1), ordinal_loss
            gains = xp.concat([loss[:, :1] - loss[:, 1:] for loss in losses], 1)
            features = [state, fit.summary, encode_gain(gains, context_size)]
            features += [xp.asinh(5 * gains[:, ::2]), ordinal_loss[:, 1:2]]
            output = update(xp.concat(features, 1))
            state = state + output[:, 2:]
            log_leverage = encode_positive(fit.leverage[:, None]) + 1
            step_size = apply_sigmoid(
                3 * output[:, :1, None] + 1 + 3 * output[:, 1:2, None] * log_leverage
            )
            estimates.append(interpolate_linearly(estimates[-1], fit.held_out, step_size))
            if 1 <= depth <= len(self.metrics):
                metric_layer = self.metrics[depth - 1]
                metric_state = metric_layer(metric_state, state, fit, identity, context_size)
        return state, estimates[1] / sqrt_prior, estimates[-1] / sqrt_prior, log_leverage


class _LogitHead(nn.Module):
    """Output a logit for each class and row, relative to the log marginal probability."""

    def __init__(self, architecture: ClassifierArchitecture, hidden_size: int) -> None:
        super().__init__()
        self.row_projection = nn.Linear(_ROW_FEATURE_COUNT, hidden_size)
        self.state_projection = Perceptron(
            architecture.state_size,
            architecture.head_state_hidden_size,
            2 * hidden_size + _ROW_FEATURE_COUNT,
        )

    def forward(self, features: Array, state: Array) -> Array:
        """Map `features` (B, K, features, N) to logits (B, K, N)."""
        row_weight, row_bias = get_parameters(self.row_projection, state)
        projected, size = self.state_projection(state)[:, None, None], len(row_bias)
        hidden = project_rows(row_weight, row_bias + 3 * projected[:, 0, :, :size], features)
        readout, skip = projected[..., size : 2 * size], projected[..., 2 * size :]
        return (readout @ apply_silu(hidden) + skip @ features)[:, :, 0] + features[:, :, 1] / 2


def _count_classes(configurations: Array, one_hot: Array) -> tuple[Array, Array]:
    """Count the other context rows of a row's configuration: by class (B, K, N), and in total."""
    indices, weights = torch.as_tensor(configurations), torch.as_tensor(one_hot)
    context_size = one_hot.shape[-1]
    index = indices[:, None].expand(-1, one_hot.shape[1], -1)
    table = weights.new_zeros(*index.shape[:2], int(indices.max()) + 1)
    table.scatter_add_(2, index[..., :context_size], weights)
    counts = gather_rows(create_array(table, one_hot), configurations)
    counts[..., :context_size] -= one_hot
    return counts, counts.sum(1, keepdims=True)


def _evaluate_temperatures(
    logits: Array, log_prior: Array, one_hot: Array, context_size: int
) -> tuple[Array, Array]:
    """Return features (B, 9) of the fit of `logits` at three temperatures, and the gain at 1."""
    xp, gains = get_namespace(logits), []
    for inverse_temperature in (0.6, 1.0, 1.6):
        probability = apply_softmax(log_prior + inverse_temperature * logits, 1)
        gains.append(_average_at_labels(xp.log(probability + 1e-30) - log_prior, one_hot))
    gain = xp.concat(gains, 1)
    change = gain[:, ::2] - gain[:, 1:2]
    features = [encode_gain(gain, context_size), encode_gain(change, context_size)]
    features += [xp.asinh(20 * change), gain[:, 1:]]
    return xp.concat(features, 1), gain[:, 1]


def _average_at_labels(values: Array, one_hot: Array) -> Array:
    """Return the mean (B, 1) over the context rows of `values` (B, K, rows) at the row's class."""
    return average_rows((values[..., : one_hot.shape[-1]] * one_hot).sum(1))


def _encode_lift(lift: Array) -> Array:
    """Return the log of a softplus, of sharpness 8, of the ratio 1 + `lift`."""
    xp, ratio = get_namespace(lift), 1 + lift
    return xp.log(ratio.clip(0) + xp.log1p(xp.exp(-8 * abs(ratio))) / 8 + 0.01)
