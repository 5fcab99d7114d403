"""A network to a small ONNX file, and back into torch."""

from __future__ import annotations

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper

from obgyn.files import replacing
from obgyn.geometry.shapes import Floats
from obgyn.models.card import read_card
from obgyn.training.networks.base import Network
from obgyn.training.networks.compact import CompactNetwork

OPSET = 17

_INT8_FROM = 20_000
"""Weights with this many values are stored as int8 with a scale a channel; smaller, as float16."""
_LARGEST_INT8 = 127
_SMALLEST_RANGE = 1e-12
"""Keeps the scale of a channel of zeros above 0."""


def export_onnx(network: Network) -> bytes:
    """The network in float32. Weights keep their torch names, and nothing is folded."""
    width, height = network.architecture.input_size
    names = ("image", *network.output_names)
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 1, height, width),),
            exported,  # type: ignore[arg-type]
            dynamo=False,  # The newer exporter writes the paths of source files into the model.
            opset_version=OPSET,
            do_constant_folding=False,
            training=torch.onnx.TrainingMode.PRESERVE,
            input_names=["image"],
            output_names=list(network.output_names),
            dynamic_axes={name: {0: "batch"} for name in names},
        )
    return exported.getvalue()


def save_onnx(network: Network, path: Path) -> str:
    """Write the network with narrow weights, and return the file's SHA-256.

    ONNX Runtime widens and folds the weights on loading.
    """
    model = onnx.load_from_string(export_onnx(network))
    _narrow_weights(model.graph)
    return write_model(model, path)


def write_model(model: onnx.ModelProto, path: Path) -> str:
    """Write an ONNX model, and return the file's SHA-256."""
    content = model.SerializeToString()
    with replacing(path) as draft:
        draft.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def load_network(path: Path) -> CompactNetwork:
    """Rebuild a network of our own family from its ONNX file, and the card beside that."""
    network = CompactNetwork(read_card(path).architecture)
    graph = onnx.load(path).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The exporter stores equal tensors once.
    copies = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    state = network.state_dict()
    for name in state:
        if not name.endswith("num_batches_tracked"):
            state[name] = torch.from_numpy(_widened(stored, copies.get(name, name)))
    network.load_state_dict(state)
    return network.eval()


def _widened(stored: dict[str, Floats], name: str) -> Floats:
    if name in stored:
        return stored[name].astype(np.float32)
    scale = stored.get(f"{name}:scale", np.float32(1))
    return stored[f"{name}:stored"].astype(np.float32) * scale


def _narrow_weights(graph: onnx.GraphProto) -> None:
    """Store each weight in fewer bits, with nodes that give it back as float32 under its name."""
    stored = []
    widening = []
    for tensor in graph.initializer:
        name = tensor.name
        values = numpy_helper.to_array(tensor)
        if values.ndim < 2:
            stored.append(numpy_helper.from_array(values, name))
        elif values.size < _INT8_FROM:
            stored.append(numpy_helper.from_array(values.astype(np.float16), f"{name}:stored"))
            widening.append(_cast_to_float(f"{name}:stored", name))
        else:
            largest = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
            scale = np.maximum(largest, _SMALLEST_RANGE) / _LARGEST_INT8
            levels = np.round(values / scale).astype(np.int8)
            stored.append(numpy_helper.from_array(levels, f"{name}:stored"))
            stored.append(numpy_helper.from_array(scale.astype(np.float32), f"{name}:scale"))
            widening.append(_cast_to_float(f"{name}:stored", f"{name}:wide"))
            widening.append(helper.make_node("Mul", [f"{name}:wide", f"{name}:scale"], [name]))
    nodes = [*widening, *graph.node]
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(stored)
    graph.node.extend(nodes)


def _cast_to_float(source: str, result: str) -> NodeProto:
    return helper.make_node("Cast", [source], [result], to=TensorProto.FLOAT)
