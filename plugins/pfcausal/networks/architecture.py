"""The hyperparameters that define each network. Every weight file stores its own.

The defaults are those of a newly trained network, so changing one affects no existing file.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RidgeArchitecture:
    """The hyperparameters that the regressor and the classifier have in common.

    Attributes:
        state_size: the length of the state vector of each task.
        column_state_size: the length of the state vector of each input.
        hidden_size: the hidden units of the MLPs that read a state.
        update_hidden_size: the hidden units of the MLPs that update a state.
        knots: the positions of the smoothed hinge features, in standard deviations.
    """

    state_size: int = 48
    column_state_size: int = 12
    hidden_size: int = 48
    update_hidden_size: int = 96
    knots: tuple[float, ...] = (-0.85, 0.0, 0.85)


@dataclass(frozen=True)
class RegressorArchitecture(RidgeArchitecture):
    """The hyperparameters of `Regressor`.

    Attributes:
        mean_landmark_counts: the landmarks of each mean layer before the last.
        final_landmark_counts: the landmark counts, ascending, among which the last one chooses.
        effective_df_limits: the effective degrees of freedom of the preceding layer above which
            the next of `final_landmark_counts` is chosen.
        mean_hinges: whether each mean layer, including the last, has hinge features.
        noise_landmark_counts: the landmarks of the two noise layers.
        noise_hinges: whether each noise layer has hinge features.
        residual_embedding_size: the length of the head's summary of the residuals.
        head_size: the length of the head's representation of one row.
        component_count: the components of the Gaussian mixture.
    """

    mean_landmark_counts: tuple[int, ...] = (22, 40, 44)
    final_landmark_counts: tuple[int, ...] = (20, 72, 136)
    effective_df_limits: tuple[float, ...] = (9.5, 16.5)
    mean_hinges: tuple[bool, ...] = (True, False, False, True)
    noise_landmark_counts: tuple[int, int] = (0, 24)
    noise_hinges: tuple[bool, bool] = (True, False)
    residual_embedding_size: int = 24
    head_size: int = 64
    component_count: int = 4


@dataclass(frozen=True)
class ClassifierArchitecture(RidgeArchitecture):
    """The hyperparameters of `Classifier`.

    Attributes:
        landmark_counts: the landmarks of each ridge layer.
        hinges: whether each ridge layer has hinge features.
        initial_head_size: the hidden units of the logit head before calibration.
        final_head_size: the hidden units of the logit head after calibration.
        head_state_hidden_size: the hidden units of the MLP through which a head reads the state.
    """

    landmark_counts: tuple[int, ...] = (0, 24, 40, 72)
    hinges: tuple[bool, ...] = (False, True, False, True)
    initial_head_size: int = 16
    final_head_size: int = 48
    head_state_hidden_size: int = 64


@dataclass(frozen=True)
class TabOrderArchitecture:
    """The hyperparameters of `TabOrderNetwork`.

    The published network has no pair ranker and no column embeddings.

    Attributes:
        embedding_size: the length of a cell's embedding.
        head_count: the attention heads of each transformer layer.
        order_block_count: the transformer blocks of the order branch; 0 with a ranker alone.
        prediction_block_count: the transformer blocks of the prediction branch.
        dropout: the dropout probability during training.
        feed_forward_factor: the hidden units of a feed-forward layer over `embedding_size`.
        increment_rank: the rank of the matrix of variance increments.
        use_column_embeddings: whether the prediction branch takes a vector for each column.
        column_embedding_size: the length of that vector.
        use_pair_ranker: whether a `PairRanker` initialises the order scores.
        use_conditional_statistics: whether the ranker also reads multivariate regressions.
        ranker_size: the length of the ranker's pair and column states.
        ranker_layer_count: the ranker's message-passing layers.
        ranker_head_count: the attention heads of each such layer.
        ranker_hidden_sizes: the hidden units of its state updates, pair head and column head.
    """

    embedding_size: int = 48
    head_count: int = 3
    order_block_count: int = 0
    prediction_block_count: int = 3
    dropout: float = 0.0
    feed_forward_factor: int = 2
    increment_rank: int = 8
    use_column_embeddings: bool = True
    column_embedding_size: int = 16
    use_pair_ranker: bool = True
    use_conditional_statistics: bool = True
    ranker_size: int = 40
    ranker_layer_count: int = 4
    ranker_head_count: int = 4
    ranker_hidden_sizes: tuple[int, int, int] = (64, 32, 16)


@dataclass(frozen=True)
class EdgeArchitecture:
    """The hyperparameters of `EdgeNetwork`.

    Attributes:
        node_feature_count: the features of a column.
        arc_feature_count: the features of one direction of an edge.
        state_size: the length of an arc's state.
        hidden_size: the hidden units of the MLPs.
        layer_count: the message-passing layers.
        member_count: the networks of the ensemble.
        dropout: the dropout probability of the MLPs' inputs during training.
    """

    node_feature_count: int = 41
    arc_feature_count: int = 58
    state_size: int = 24
    hidden_size: int = 64
    layer_count: int = 2
    member_count: int = 4
    dropout: float = 0.2
