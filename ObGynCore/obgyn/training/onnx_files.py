"""A network to a small ONNX file, and back into torch."""

from __future__ import annotations

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from obgyn.files import replacing
from obgyn.models.card import read_card
from obgyn.training.network import Network
from obgyn.training.paper_networks import PaperNetwork
from obgyn.training.uterus import VggPair

_INT8_FROM = 20_000
"""Weights with this many values are stored as int8 with a scale a channel, and smaller ones as float16."""


def save_onnx(network: Network | PaperNetwork | VggPair, path: Path) -> str:
    """Write the network and return the file's SHA-256.

    Weights keep their torch names, and nothing is folded. ONNX Runtime widens and folds them on loading.
    """
    width, height = network.architecture.input_size
    outputs = ["maps", "scores"][: 1 + bool(network.architecture.scores)]
    outputs = ["box", "points"] if isinstance(network, VggPair) else outputs
    exported = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter writes the paths of this machine's source files into the model.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 1, height, width),),
            exported,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            input_names=["image"],
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in ("image", *outputs)},
        )
    model = onnx.load_from_string(exported.getvalue())
    _shrink(model.graph)
    content = model.SerializeToString()
    with replacing(path) as draft:
        draft.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def _shrink(graph: onnx.GraphProto) -> None:
    stored, widening = [], []
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.ndim < 2:
            stored.append(numpy_helper.from_array(values, name))
        elif values.size < _INT8_FROM:
            stored.append(numpy_helper.from_array(values.astype(np.float16), f"{name}:stored"))
            widening.append(
                helper.make_node("Cast", [f"{name}:stored"], [name], to=TensorProto.FLOAT)
            )
        else:
            scale = (
                np.maximum(
                    np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True), 1e-12
                )
                / 127
            )
            stored.append(
                numpy_helper.from_array(np.round(values / scale).astype(np.int8), f"{name}:stored")
            )
            stored.append(numpy_helper.from_array(scale.astype(np.float32), f"{name}:scale"))
            widening.append(
                helper.make_node("Cast", [f"{name}:stored"], [f"{name}:wide"], to=TensorProto.FLOAT)
            )
            widening.append(helper.make_node("Mul", [f"{name}:wide", f"{name}:scale"], [name]))
    nodes = [*widening, *graph.node]
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(stored)
    graph.node.extend(nodes)


def load_network(path: Path) -> Network:
    """Rebuild the torch network from an ONNX file that `save_onnx` wrote, and the card beside it."""
    network = Network(read_card(path).architecture)
    graph = onnx.load(path).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The exporter stores equal tensors once.
    twins = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    state = network.state_dict()
    for name in state:
        source = twins.get(name, name)
        if not name.endswith("num_batches_tracked"):
            values = stored[source] if source in stored else stored[f"{source}:stored"]
            state[name] = torch.from_numpy(
                values.astype(np.float32) * stored.get(f"{source}:scale", np.float32(1))
            )
    network.load_state_dict(state)
    return network.eval()
