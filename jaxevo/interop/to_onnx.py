"""A network as an ONNX model."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxevo.interop.libraries import imported
from jaxevo.policies import MLP
from jaxevo.policies.activations import STEPWISE_KNOTS

_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.onnx = imported("onnx", "jaxevo[onnx]")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operation: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. An input that is not a name is a constant."""
        name = name or f"{operation}_{len(self.nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(self.onnx.helper.make_node(operation, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        is_index = isinstance(value, np.ndarray | np.generic) and value.dtype == np.int64
        array = np.asarray(value, np.int64 if is_index else np.float32)
        self.constants.append(
            self.onnx.numpy_helper.from_array(array, f"constant_{len(self.constants)}")
        )
        return self.constants[-1].name

    def columns(self, values: str, start: int, end: int, name: str = "") -> str:
        return self("Slice", values, *np.array([[start], [end], [1]], np.int64), name=name)


def onnx_model(network: MLP, genome: Any, metadata: Mapping[str, str]) -> bytes:
    """Return a model from a batch of `observation` to `action` and `outputs`.

    A recurrent network also takes `memory`, and gives `next_memory`.
    """
    add = _Graph()
    helper, types = add.onnx.helper, add.onnx.TensorProto
    values = add("Concat", "observation", "memory", axis=1) if network.memory else "observation"
    for depth, layer in enumerate(network.decode(genome)):
        values = _activated(add, network.activation, values) if depth else values
        values = add("Gemm", values, layer.weights, layer.biases)
    width = network.sizes[-1] - network.memory
    _add_action(add, network, add.columns(values, 0, width, "outputs"), width)

    def batch(name: str, *shape: int, kind: int = types.FLOAT) -> Any:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    action = batch("action", width) if network.ranges else batch("action", kind=types.INT64)
    inputs, outputs = (
        [batch("observation", network.observation_size)],
        [action, batch("outputs", width)],
    )
    if network.memory:
        add("Tanh", add.columns(values, width, network.sizes[-1]), name="next_memory")
        inputs.append(batch("memory", network.memory))
        outputs.append(batch("next_memory", network.memory))
    graph = helper.make_graph(add.nodes, "champion", inputs, outputs, add.constants)
    model = helper.make_model(
        graph,
        producer_name="jaxevo",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    helper.set_model_props(model, metadata)
    add.onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _activated(add: _Graph, activation: str, values: str) -> str:
    if activation != "stepwise_sigmoid":
        return add(activation.capitalize(), values)
    size = add("Abs", values)
    ramps = [
        add(
            "Mul",
            add("Clip", add("Sub", size, start), 0, end - start),
            (high - low) / (end - start),
        )
        for (start, low), (end, high) in itertools.pairwise(STEPWISE_KNOTS)
    ]
    rise = add("Where", add("Less", size, STEPWISE_KNOTS[-1][0]), add("Sum", *ramps), 0.5)
    return add("Add", add("Mul", add("Sign", values), rise), 0.5)


def _add_action(add: _Graph, network: MLP, outputs: str, width: int) -> None:
    if network.ranges:
        low, high = np.array(network.ranges).T
        add(
            "Add",
            add("Mul", add("Tanh", outputs), (high - low) / 2),
            (low + high) / 2,
            name="action",
        )
        return
    if width == 1:  # against a first action whose output is zero
        outputs = add("Pad", outputs, np.array([0, 1, 0, 0], np.int64))
    add("ArgMax", outputs, axis=1, keepdims=0, name="action")
