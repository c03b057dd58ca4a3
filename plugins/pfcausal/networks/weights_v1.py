"""Migrate weight files and checkpoints from format version 1 to version 2.

Version 1 has other key names, and stores no architecture except TabOrder's `shape` in the recipe.
The values here describe existing files, so they never follow the defaults of `architecture.py`.
"""

import json
from typing import Any

from torch import Tensor

_RIDGE_ARCHITECTURE = {
    "state_size": 48,
    "column_state_size": 12,
    "hidden_size": 48,
    "update_hidden_size": 96,
    "knots": [-0.85, 0.0, 0.85],
}
_ARCHITECTURES: dict[str, dict[str, Any]] = {
    "regressor": {
        **_RIDGE_ARCHITECTURE,
        "mean_landmark_counts": [22, 40, 44],
        "final_landmark_counts": [20, 72, 136],
        "effective_df_limits": [9.5, 16.5],
        "mean_hinges": [True, False, False, True],
        "noise_landmark_counts": [0, 24],
        "noise_hinges": [True, False],
        "residual_embedding_size": 24,
        "head_size": 64,
        "component_count": 4,
    },
    "classifier": {
        **_RIDGE_ARCHITECTURE,
        "landmark_counts": [0, 24, 40, 72],
        "hinges": [False, True, False, True],
        "initial_head_size": 16,
        "final_head_size": 48,
        "head_state_hidden_size": 64,
    },
    "taborder": {
        "feed_forward_factor": 2,
        "increment_rank": 8,
        "column_embedding_size": 16,
        "use_conditional_statistics": False,
        "ranker_size": 32,
        "ranker_layer_count": 3,
        "ranker_head_count": 4,
        "ranker_hidden_sizes": [48, 32, 16],
    },
}
_SHAPE_FIELDS = {
    "width": "embedding_size",
    "heads": "head_count",
    "order_blocks": "order_block_count",
    "prediction_blocks": "prediction_block_count",
    "dropout": "dropout",
    "pairs": "use_pair_ranker",
    "tags": "use_column_embeddings",
}
_RECIPE_FIELDS = {
    "steps": "step_count",
    "prediction_steps": "prediction_step_count",
    "order_steps": "order_step_count",
    "tables": "table_count",
}
_OPTIMIZER_FIELDS = {"mean": "exp_avg", "square": "exp_avg_sq"}
_MODULE_ATTRIBUTES = {
    # Regressor and classifier
    "start": "state_encoder",
    "means": "mean_layers",
    "spreads": "noise_layers",
    "spread_metric": "noise_metric",
    "decide": "gates",
    "noise": "residual_encoder",
    "trust": "model_weight",
    "from_rows": "row_projection",
    "from_state": "state_projection",
    "softness": "log_shape",
    "settings": "hyperparameters",
    "column_settings": "column_hyperparameters",
    "blend": "mixing",
    "blend_start": "mixing_bias",
    "draft": "initial_head",
    "calibrate": "calibration",
    "final": "final_head",
    # TabOrder
    "across_columns": "column_layers",
    "across_rows": "row_layers",
    "project": "qkv_projection",
    "merge": "output_projection",
    "tagging": "column_projection",
    "ranker": "pair_ranker",
    "columns": "column_encoder",
    "pairs": "pair_encoder",
    "rounds": "layers",
    "embed": "output_projection",
    "ends": "endpoint_projection",
    "lead": "difference_projection",
    "update_pairs": "pair_update",
    "read_pairs": "pair_head",
    "update_columns": "column_update",
    "read_columns": "column_head",
}


def migrate_file(
    tensors: dict[str, Tensor], metadata: dict[str, str]
) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the `tensors` and `metadata` of a version 1 file as version 2 stores them."""
    recipe = json.loads(metadata["recipe"])
    kind = "taborder" if "shape" in recipe else recipe["network"]
    shape = {_SHAPE_FIELDS[name]: value for name, value in recipe.get("shape", {}).items()}
    return {migrate_key(key): tensor for key, tensor in tensors.items()}, {
        "network": kind,
        "architecture": json.dumps(_ARCHITECTURES[kind] | shape),
        "recipe": json.dumps(_migrate_recipe(recipe)),
        "step": metadata["step"],
    }


def migrate_key(key: str) -> str:
    """Return the version 2 name of the version 1 tensor `key`."""
    if key.startswith("optimiser/"):
        _, index, name = key.split("/")
        return f"optimizer/{index}/{_OPTIMIZER_FIELDS.get(name, name)}"
    key = key.removeprefix("network/").replace("head.start", "head.output_bias")
    return ".".join(_MODULE_ATTRIBUTES.get(name, name) for name in key.split("."))


def _migrate_recipe(recipe: dict[str, Any]) -> dict[str, Any]:
    migrated = {_RECIPE_FIELDS.get(name, name): value for name, value in recipe.items()}
    migrated.pop("shape", None)
    if "after" in migrated:
        migrated["previous_recipe"] = _migrate_recipe(migrated.pop("after"))
    return migrated
