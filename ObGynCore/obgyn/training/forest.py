"""The head paper's random forest on Haar-like features, saved as ONNX like any other model."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper
from sklearn.ensemble import RandomForestRegressor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import Ellipse, Floats
from obgyn.models.recipes import Recipe
from obgyn.training.paper_teacher import whole_scan

_REACH = 18
_SAMPLES = 250_000
_SKULL_PX = 1.5


def haar_kernels() -> Floats:
    """Means, edges, lines and spots of four sizes, upright and at 45°."""
    y, x = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]
    kernels = []
    for half in (1, 3, 7, 12):
        square, core = (np.maximum(abs(x), abs(y)) <= reach for reach in (half, half // 3))
        pairs = [(square, np.zeros_like(square)), (core, square & ~core)]
        for across, along in (
            (x, y),
            (y, x),
            ((x + y) / 2**0.5, (x - y) / 2**0.5),
            ((x - y) / 2**0.5, (x + y) / 2**0.5),
        ):
            box, middle = np.maximum(abs(across), abs(along)) <= half + 0.5, abs(across) <= half / 3
            pairs += [(box & (across > 0), box & (across < 0)), (box & middle, box & ~middle)]
        kernels += [white / white.sum() - black / max(1, black.sum()) for white, black in pairs]
    return np.array(kernels, np.float32)


def fit_forest(dataset: Dataset, items: Sequence[Item], recipe: Recipe, seed: int) -> bytes:
    """The model gives each pixel's chance of lying on the skull's outline."""
    rng, kernels, side = np.random.default_rng(seed), haar_kernels(), recipe.side
    grid = np.dstack(np.meshgrid(range(side), range(side))).reshape(-1, 2).astype(float)
    heads, features, labels = [item for item in items if "head" in item.shapes], [], []
    for item in heads:
        image, shapes = whole_scan(dataset, item, side)
        on_skull = np.abs(Ellipse(shapes["head"].points).distances(grid)) < _SKULL_PX
        share = min(1, _SAMPLES / 4 / len(heads) / max(1, on_skull.sum()))
        drawn = np.flatnonzero(
            rng.random(len(grid)) < np.where(on_skull, share, 3 * share * on_skull.mean())
        )
        grey = image.astype(np.float32)
        responses = (
            cv2.filter2D(grey, -1, kernel, borderType=cv2.BORDER_CONSTANT) for kernel in kernels
        )
        features.append(np.column_stack([np.ravel(response)[drawn] for response in responses]))
        labels.append(on_skull[drawn])
    forest = RandomForestRegressor(
        recipe.steps,
        max_depth=16,
        min_samples_leaf=20,
        max_features="sqrt",
        n_jobs=-1,
        random_state=seed,
    )
    forest.fit(np.vstack(features), np.concatenate(labels).astype(float))
    return _as_onnx(forest, kernels, side).SerializeToString()


def _as_onnx(forest: RandomForestRegressor, kernels: Floats, side: int) -> ModelProto:
    trees = [each.tree_ for each in forest.estimators_]
    tree_ids = np.concatenate([np.full(tree.node_count, index) for index, tree in enumerate(trees)])
    node_ids = np.concatenate([np.arange(tree.node_count) for tree in trees])
    left, right, feature, threshold, value = (
        np.concatenate([np.ravel(getattr(tree, name)) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    leaf = left < 0
    nodes = [
        helper.make_node("Conv", ["image", "kernels"], ["responses"], pads=[_REACH] * 4),
        helper.make_node("Transpose", ["responses"], ["by_pixel"], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", ["by_pixel", "as_rows"], ["rows"]),
        helper.make_node(
            "TreeEnsembleRegressor",
            ["rows"],
            ["chances"],
            domain="ai.onnx.ml",
            n_targets=1,
            aggregate_function="AVERAGE",
            nodes_treeids=tree_ids.tolist(),
            nodes_nodeids=node_ids.tolist(),
            nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_featureids=feature.clip(0).tolist(),
            nodes_values=threshold.tolist(),
            nodes_truenodeids=left.clip(0).tolist(),
            nodes_falsenodeids=right.clip(0).tolist(),
            target_treeids=tree_ids[leaf].tolist(),
            target_nodeids=node_ids[leaf].tolist(),
            target_ids=[0] * int(leaf.sum()),
            target_weights=value[leaf].tolist(),
        ),
        helper.make_node("Reshape", ["chances", "as_map"], ["maps"]),
    ]
    constants = {
        "kernels": kernels[:, None],
        "as_rows": [-1, len(kernels)],
        "as_map": [-1, 1, side, side],
    }
    image, maps = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["batch", 1, side, side])
        for n in ("image", "maps")
    )
    stored = [
        numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()
    ]
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(
        helper.make_graph(nodes, "forest", [image], [maps], stored),
        opset_imports=versions,
        ir_version=8,
    )
