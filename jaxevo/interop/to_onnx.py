"""A network as an ONNX model."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from games_jax.game import name_of
from jaxevo.errors import JaxevoError
from jaxevo.interop.libraries import imported
from jaxevo.policies import MLP, NEATNetwork
from jaxevo.policies.actions import Ranges
from jaxevo.policies.activations import STEPWISE_KNOTS
from jaxevo.policies.cnn import CNN
from jaxevo.policies.gru import GRU
from jaxevo.policies.layers import Layer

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

    def columns(self, values: str, start: int, end: int) -> str:
        return self("Slice", values, *np.array([[start], [end], [1]], np.int64))


class _Added(NamedTuple):
    outputs: str
    width: int
    memory: int = 0  # the length of `memory` and `next_memory`


def _add_layers(add: _Graph, network: MLP, layers: list[Layer], values: str) -> str:
    for depth, layer in enumerate(layers):
        values = _activated(add, network.activation, values) if depth else values
        values = add("Gemm", values, layer.weights, layer.biases)
    return values


def _add_mlp(add: _Graph, network: MLP, genome: Any) -> _Added:
    weights = network.decode(genome)
    inputs = add("Concat", "observation", "memory", axis=1) if network.memory else "observation"
    sums, width = _add_layers(add, network, weights, inputs), network.sizes[-1] - network.memory
    if network.memory:
        add("Tanh", add.columns(sums, width, network.sizes[-1]), name="next_memory")
    return _Added(add.columns(sums, 0, width), width, network.memory)


def _add_gru(add: _Graph, network: GRU, genome: Any) -> _Added:
    weights = network.decode(genome)

    def gates(block: int, inputs: str) -> list[str]:
        sums, size = _add_layers(add, network.blocks[block], weights[block], inputs), network.size
        return [add.columns(sums, gate * size, (gate + 1) * size) for gate in range(3)]

    seen, recalled = gates(0, "observation"), gates(1, "memory")
    reset, update = (add("Sigmoid", add("Add", seen[gate], recalled[gate])) for gate in (0, 1))
    new = add("Tanh", add("Add", seen[2], add("Mul", reset, recalled[2])))
    add("Add", new, add("Mul", update, add("Sub", "memory", new)), name="next_memory")
    outputs = _add_layers(add, network.blocks[2], weights[2], "next_memory")
    return _Added(outputs, network.action_count, network.size)


def _add_cnn(add: _Graph, network: CNN, genome: Any) -> _Added:
    weights = network.decode(genome)
    grid = add("Reshape", "observation", np.array([-1, *network.shape], np.int64))
    grid = add("Transpose", grid, perm=[0, 3, 1, 2])  # ONNX has the channels first
    for (layer,) in weights[:-1]:
        filters = layer.weights.reshape(network.kernel, network.kernel, -1, len(layer.biases))
        filters = filters.transpose(3, 2, 0, 1)
        grid = add("Conv", grid, filters, layer.biases, strides=[network.stride] * 2)
        grid = _activated(add, network.activation, grid)
    values = add("Flatten", add("Transpose", grid, perm=[0, 2, 3, 1]))
    return _Added(_add_layers(add, network.blocks[-1], weights[-1], values), network.action_count)


def _add_graph(add: _Graph, network: NEATNetwork, genome: Any) -> _Added:
    """Its memory has a value for each neuron that there is, in the order of computing."""
    neurons = network.graph_shape.expressed(genome)
    columns = {node: add.columns("observation", node, node + 1) for node in range(network.inputs)}
    if network.recurrent:
        columns |= {one.node: add.columns("memory", at, at + 1) for at, one in enumerate(neurons)}
    sums, values = [], []
    for turn, neuron in enumerate(neurons):
        # A neuron that reads nothing still needs the batch's length.
        sources, weights = (neuron.sources, neuron.weights) if neuron.sources else ([0], [0.0])
        read = add("Concat", *(columns[source] for source in sources), axis=1)
        sums.append(add("Gemm", read, np.reshape(weights, (-1, 1)), [neuron.bias]))
        values.append(_activated(add, network.activations[neuron.activation], sums[-1]))
        if turn < len(neurons) - network.outputs:
            columns[neuron.node] = values[-1]
    if network.recurrent:
        add("Concat", *values, axis=1, name="next_memory")
    outputs = add("Concat", *sums[-network.outputs :], axis=1)
    return _Added(outputs, network.outputs, len(neurons) if network.recurrent else 0)


_ADDERS: dict[type, Callable[..., _Added]] = {
    MLP: _add_mlp,
    GRU: _add_gru,
    CNN: _add_cnn,
    NEATNetwork: _add_graph,
}


def onnx_model(network: Any, genome: Any, metadata: Mapping[str, str]) -> bytes:
    """Return a model from a batch of `observation` to `action` and `outputs`.

    A recurrent network also takes `memory`, and gives `next_memory`.

    Raises:
        JaxevoError: It is no built-in network, or it draws its actions.
    """
    if type(network) not in _ADDERS:
        raise JaxevoError(
            f"only a built-in network can be exported, and this is a {name_of(network)}."
        )
    if network.temperature:
        raise JaxevoError("this network draws its actions, so it cannot be exported.")
    add = _Graph()
    helper, types = add.onnx.helper, add.onnx.TensorProto
    last, width, memory = _ADDERS[type(network)](add, network, genome)
    _add_action(add, network.ranges, add("Identity", last, name="outputs"), width)

    def batch(name: str, *shape: int, kind: int = types.FLOAT) -> Any:
        return helper.make_tensor_value_info(name, kind, ["batch", *shape])

    action = batch("action", width) if network.ranges else batch("action", kind=types.INT64)
    inputs, outputs = (
        [batch("observation", network.observation_size)],
        [action, batch("outputs", width)],
    )
    if memory:
        inputs.append(batch("memory", memory))
        outputs.append(batch("next_memory", memory))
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


def _add_action(add: _Graph, ranges: Ranges, outputs: str, width: int) -> None:
    if ranges:
        low, high = np.array(ranges).T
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
