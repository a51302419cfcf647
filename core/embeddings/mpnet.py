"""Builds an int8 ONNX graph from MPNet's published weights, without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_LAYERS, _HEADS, _WIDTH = 12, 12, 768
# A scale for each block, of weights and of activations. With one scale for a whole input, MPNet's few large
# activations drown the rest, and cosines are off by 0.04 instead of 0.003.
_BLOCK = 128
_RUNTIME = "com.microsoft"


def convert(checkpoint: Path, max_tokens: int) -> bytes:
    """A graph from one text's `input_ids` to a vector for each token."""
    graph = _Graph(safe_open(checkpoint, framework="numpy"))
    length = graph.op("Shape", "input_ids", start=1)
    words = graph.op("Gather", graph.weight("embeddings.word_embeddings").astype(np.float16), "input_ids")
    # Positions count on from the padding token's id.
    places = graph.op("Slice", graph.weight("embeddings.position_embeddings")[2:], _integers(0), length)
    hidden = graph.sum_and_norm(graph.op("Cast", words, to=TensorProto.FLOAT), places, "embeddings")
    biases = graph.weight("encoder.relative_attention_bias")[_buckets(max_tokens)].transpose(2, 0, 1)[None]
    square = graph.op("Concat", length, length, axis=0)
    bias = graph.op("Slice", biases, _integers(0, 0), square, _integers(2, 3))
    for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
        parts = [graph.linear(hidden, f"{layer}.attention.attn.{part}") for part in "qkv"]
        mixed = graph.op("MultiHeadAttention", *parts, "", "", bias, domain=_RUNTIME, num_heads=_HEADS)
        attended = graph.linear(mixed, f"{layer}.attention.attn.o")
        hidden = graph.sum_and_norm(hidden, attended, f"{layer}.attention")
        wide = graph.op("Gelu", graph.linear(hidden, f"{layer}.intermediate.dense"), domain=_RUNTIME)
        hidden = graph.sum_and_norm(hidden, graph.linear(wide, f"{layer}.output.dense"), f"{layer}.output")
    inputs = [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])]
    outputs = [helper.make_tensor_value_info(hidden, TensorProto.FLOAT, [1, "tokens", _WIDTH])]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "mpnet", inputs, outputs, graph.constants),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
    )
    return bytes(model.SerializeToString())


class _Graph:
    def __init__(self, tensors: Any) -> None:
        self.tensors = tensors
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def weight(self, name: str, part: str = "weight") -> np.ndarray:
        return np.asarray(self.tensors.get_tensor(f"{name}.{part}"))

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Returns the name of the result. An empty name leaves out an optional input."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"node{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def linear(self, value: str, name: str) -> str:
        weights = self.weight(name)
        blocks = weights.reshape(len(weights), -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2) / 127
        quantised = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        inputs = value, quantised, scales, "", "", self.weight(name, "bias")
        shape = {"N": len(weights), "K": weights.shape[1], "bits": 8, "block_size": _BLOCK}
        return self.op("MatMulNBits", *inputs, domain=_RUNTIME, accuracy_level=4, **shape)

    def sum_and_norm(self, first: str, second: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.LayerNorm"), self.weight(f"{name}.LayerNorm", "bias")
        return self.op("LayerNormalization", self.op("Add", first, second), scale, bias, epsilon=1e-5)

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return str(self.constants[-1].name)


def _buckets(tokens: int) -> np.ndarray:
    """For each pair of positions: 16 buckets each way, exact up to a distance of 8 and logarithmic beyond."""
    offset = np.arange(tokens)[:, None] - np.arange(tokens)
    distance = np.abs(offset)
    far = np.minimum(15, 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int))
    buckets: np.ndarray = 16 * (offset < 0) + np.where(distance < 8, distance, far)
    return buckets


def _integers(*values: int) -> np.ndarray:
    return np.array(values, dtype=np.int64)
