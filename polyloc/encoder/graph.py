"""Construction of an ONNX graph of ESM-2 from its weights, with ONNX Runtime's fused operators."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from polyloc.core.arrays import NamedArrays
from polyloc.encoder.architecture import (
    ATTENTION_HEAD_COUNT,
    MAX_QUANTIZED_WEIGHT,
    UNMASKED_FRACTION,
    compute_rotary_angles,
    count_layers,
)

_FUSED_OPERATOR_DOMAIN = "com.microsoft"


class GraphBuilder:
    """A list of nodes and constants. Each method appends to it and returns the output's name."""

    def __init__(self, name_prefix: str = "") -> None:
        self._name_prefix = name_prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add_constant(self, array: NDArray[Any]) -> str:
        name = f"{self._name_prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def add_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output_name = f"{self._name_prefix}value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output_name], **attributes))
        return output_name


class _EncoderBuilder(GraphBuilder):
    """A `prefix` parameter is the common start of a module's keys in `weights`."""

    def __init__(self, weights: NamedArrays, quantize: bool) -> None:
        super().__init__()
        self._weights = weights
        self._quantize = quantize

    def add_fused_node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.add_node(operator, *inputs, domain=_FUSED_OPERATOR_DOMAIN, **attributes)

    def add_layer_norm(self, hidden: str, prefix: str) -> str:
        scale = self.add_constant(self._weights[f"{prefix}.weight"])
        bias = self.add_constant(self._weights[f"{prefix}.bias"])
        return self.add_node("LayerNormalization", hidden, scale, bias, epsilon=1e-5)

    def add_linear(self, hidden: str, prefix: str) -> str:
        matrix = self._weights[f"{prefix}.weight"].T
        bias = self.add_constant(self._weights[f"{prefix}.bias"])
        if not self._quantize:
            product = self.add_node("MatMul", hidden, self.add_constant(matrix))
            return self.add_node("Add", product, bias)
        column_scales = np.abs(matrix).max(axis=0) / np.float32(MAX_QUANTIZED_WEIGHT)
        quantized = self.add_constant(np.rint(matrix / column_scales).astype(np.int8))
        return self.add_fused_node(
            "DynamicQuantizeMatMul", hidden, quantized, self.add_constant(column_scales), "", bias
        )

    def add_transformer_layer(self, hidden: str, prefix: str, rotary_inputs: list[str]) -> str:
        normalized = self.add_layer_norm(hidden, f"{prefix}.attention.LayerNorm")
        query, key, value = (
            self.add_linear(normalized, f"{prefix}.attention.self.{projection}")
            for projection in ("query", "key", "value")
        )
        query = self.add_fused_node("RotaryEmbedding", query, *rotary_inputs)
        key = self.add_fused_node("RotaryEmbedding", key, *rotary_inputs)
        attention = self.add_fused_node(
            "MultiHeadAttention", query, key, value, num_heads=ATTENTION_HEAD_COUNT
        )
        attention = self.add_linear(attention, f"{prefix}.attention.output.dense")
        hidden = self.add_node("Add", hidden, attention)

        normalized = self.add_layer_norm(hidden, f"{prefix}.LayerNorm")
        intermediate = self.add_linear(normalized, f"{prefix}.intermediate.dense")
        intermediate = self.add_fused_node("Gelu", intermediate)
        return self.add_node("Add", hidden, self.add_linear(intermediate, f"{prefix}.output.dense"))


def build_graph(
    weights: NamedArrays, quantize: bool = True, layer_count: int | None = None
) -> bytes:
    """Serialize a graph from `tokens` (1, length) to embeddings (1, length, width).

    With `quantize`, the linear layers use int8 weights. `layer_count` omits the later layers.
    """
    builder = _EncoderBuilder(weights, quantize)
    token_embeddings = weights["esm.embeddings.word_embeddings.weight"]
    token_embeddings = token_embeddings * np.float32(UNMASKED_FRACTION)
    width = token_embeddings.shape[1]
    angles = compute_rotary_angles(width)
    rotary_inputs = [
        builder.add_constant(np.zeros(1, dtype=np.int64)),
        builder.add_constant(np.cos(angles).astype(np.float32)),
        builder.add_constant(np.sin(angles).astype(np.float32)),
    ]
    hidden = builder.add_node("Gather", builder.add_constant(token_embeddings), "tokens")
    for layer_index in range(layer_count or count_layers(weights)):
        prefix = f"esm.encoder.layer.{layer_index}"
        hidden = builder.add_transformer_layer(hidden, prefix, rotary_inputs)
    hidden = builder.add_layer_norm(hidden, "esm.encoder.emb_layer_norm_after")
    graph = helper.make_graph(
        builder.nodes,
        "encoder",
        [helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "length"])],
        [helper.make_tensor_value_info(hidden, TensorProto.FLOAT, [1, "length", width])],
        builder.constants,
    )
    operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED_OPERATOR_DOMAIN, 1)]
    model = helper.make_model(graph, opset_imports=operator_sets, ir_version=9)
    serialized_model: bytes = model.SerializeToString()
    return serialized_model
