"""The prior-fitted network (Müller et al., 2022) for numeric targets.

Mean layers regress the target on its parents, each in the metric derived from the previous fit.
Noise layers regress the scale and shape of the residuals. A head outputs a Gaussian mixture.
The axes are defined in `ridge.py`.
"""

from bisect import bisect_left

from torch import nn

from pfcausal.networks.architecture import RegressorArchitecture
from pfcausal.networks.arrays import (
    Array,
    average_rows,
    create_identity,
    get_namespace,
    stack_features,
)
from pfcausal.networks.layers import Perceptron, encode_positive, encode_task_size
from pfcausal.networks.metric import MetricLayer
from pfcausal.networks.mixture import Mixture
from pfcausal.networks.regressor_layers import (
    NOISE_CHANNEL_COUNT,
    Estimate,
    MeanLayer,
    MixtureHead,
    NoiseLayer,
)
from pfcausal.networks.ridge import MetricState


class Regressor(nn.Module):
    """Predict a numeric target from its parents and the context rows, in one forward pass."""

    def __init__(self, architecture: RegressorArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.state_encoder = Perceptron(5, architecture.hidden_size, architecture.state_size)
        mean_counts = (*architecture.mean_landmark_counts, architecture.final_landmark_counts[-1])
        self.mean_layers = nn.ModuleList(
            MeanLayer(architecture, *options)
            for options in zip(mean_counts, architecture.mean_hinges, strict=True)
        )
        self.mean_metrics = nn.ModuleList(MetricLayer(architecture) for _ in self.mean_layers[1:])
        noise_counts = architecture.noise_landmark_counts
        self.noise_layers = nn.ModuleList(
            NoiseLayer(architecture, *options)
            for options in zip(noise_counts, architecture.noise_hinges, strict=True)
        )
        self.noise_metric = MetricLayer(architecture)
        row_feature_count = 2 * len(mean_counts) + (NOISE_CHANNEL_COUNT + 1) * len(noise_counts) + 3
        self.head = MixtureHead(architecture, row_feature_count)

    def forward(
        self, parents: Array, nominal: Array, target: Array, bin_widths: Array, first_row: int
    ) -> Mixture:
        """Return the predictive distribution of each row from `first_row` on.

        Args:
            parents: (B, 2, D, N) the inputs as standardised values and as normal scores.
            nominal: (B, D) 1 where an input is an indicator.
            target: (B, 2, n) the target of the context rows, on the same two scales.
            bin_widths: (B, 2, n) the width of the bin of each target value.
            first_row: n to predict the query rows, or 0 to add leave-one-out predictions of the
                context rows.
        """
        context_size, column_state_size = target.shape[-1], self.architecture.column_state_size
        estimate, xp = self._initialize_estimate(parents, target, bin_widths), get_namespace(target)
        mean_state = MetricState.from_parents(parents, nominal, context_size, column_state_size)
        for mean_layer, metric_layer in zip(self.mean_layers, self.mean_metrics, strict=False):
            estimate, fit = mean_layer(estimate, mean_state)
            weights = stack_features([estimate.standard_weight, 1 - estimate.standard_weight])
            mean_state = metric_layer(mean_state, estimate.state, fit, weights, context_size)
        landmark_counts = self._select_landmark_counts(fit.effective_df, parents.shape[2])

        # The fitted mean is an input too, since the scale and skew of noise often depend on it.
        mean = estimate.fitted[:, :, None].clip(-6, 6)
        input_kinds = xp.concat([nominal, -xp.ones_like(nominal[:, :1])], 1)
        noise_state = MetricState.from_parents(
            xp.concat([parents, mean], 2), input_kinds, context_size, column_state_size
        )
        estimate, fit = self.noise_layers[0](estimate, noise_state)
        weights = create_identity(NOISE_CHANNEL_COUNT, parents)[:2]
        noise_state = self.noise_metric(noise_state, estimate.state, fit, weights, context_size)

        estimate, _ = self.mean_layers[-1](estimate, mean_state, landmark_counts)
        estimate, _ = self.noise_layers[1](estimate, noise_state)
        return self.head(estimate, bin_widths[:, 1].clip(None, 2), first_row)

    def _select_landmark_counts(self, effective_df: Array, input_count: int) -> list[int]:
        """Landmarks dominate the cost, and a smooth or noisy fit gains nothing from many."""
        limits = self.architecture.effective_df_limits[: None if input_count > 1 else 1]
        counts = self.architecture.final_landmark_counts
        return [counts[bisect_left(limits, each)] for each in effective_df.tolist()]

    def _initialize_estimate(self, parents: Array, target: Array, bin_widths: Array) -> Estimate:
        xp = get_namespace(target)
        log_widths = xp.log(bin_widths + 1e-12)
        log_jacobian = average_rows((log_widths[:, 0] - log_widths[:, 1]).clip(-8, 8))
        discreteness = average_rows(bin_widths[:, 1].clip(None, 2))
        non_normality = average_rows((target[:, 0] - target[:, 1]) ** 2)
        features = [*encode_task_size(target.shape[-1], parents), log_jacobian, 2 * discreteness]
        features.append(encode_positive(non_normality) + 1)
        zeros = xp.zeros_like(parents[:, :, 0])
        return Estimate(
            target=target,
            log_jacobian=log_jacobian,
            state=5 * self.state_encoder(xp.concat(features, 1)),
            standard_weight=xp.full_like(log_jacobian, 0.5),
            held_out=zeros,
            fitted=zeros,
            log_noise_scale=zeros[:, 0],
            log_leverage=zeros[:, 0],
            row_weights=xp.ones_like(target[:, 0]),
            row_features=[],
        )
