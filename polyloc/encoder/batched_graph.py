"""Rewrites the encoder's int8 graph for padded batches, in operators that CUDA implements."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from polyloc.encoder.graph import GraphBuilder

_MAX_ACTIVATION_LEVEL = 255
_KEY_PADDING_MASK_INPUT = 4


def build_batched_graph(graph_path: Path) -> bytes:
    """Serialize a graph from `tokens` and `mask`, both (proteins, length), to embeddings.

    `DynamicQuantizeMatMul` would round a whole batch to one range. Its replacement rounds each
    protein to its own, so that a result does not depend on the batch.
    """
    model = onnx.load(graph_path)
    graph, builder = model.graph, GraphBuilder(name_prefix="batched_")
    mask = builder.add_node("Cast", "mask", to=TensorProto.FLOAT)
    mask = builder.add_node("Unsqueeze", mask, builder.add_constant(np.array([2])))
    quantize = cache(lambda hidden: _add_quantization(builder, hidden, mask))
    for node in graph.node:
        if node.op_type == "DynamicQuantizeMatMul":
            _add_quantized_product(builder, node, quantize)
            continue
        if node.op_type == "MultiHeadAttention":
            node.input.extend([""] * (_KEY_PADDING_MASK_INPUT - len(node.input)) + ["mask"])
        builder.nodes.append(node)
    shape = ["proteins", "length"]
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.INT64, shape),
        helper.make_tensor_value_info("mask", TensorProto.INT32, shape),
    ]
    output = helper.make_tensor_value_info(graph.output[0].name, TensorProto.FLOAT, [*shape, None])
    constants = [*graph.initializer, *builder.constants]
    graph.CopyFrom(helper.make_graph(builder.nodes, graph.name, inputs, [output], constants))
    serialized_model: bytes = model.SerializeToString()
    return serialized_model


def _add_quantization(builder: GraphBuilder, hidden: str, mask: str) -> tuple[str, str]:
    """Return `hidden` as integer multiples of a step, and each protein's step."""
    add_node = builder.add_node
    zero, max_level = (
        builder.add_constant(np.array([value], np.float32)) for value in (0, _MAX_ACTIVATION_LEVEL)
    )
    hidden = add_node("Mul", hidden, mask)
    minimum = add_node("Min", add_node("ReduceMin", hidden, axes=[1, 2]), zero)
    maximum = add_node("Max", add_node("ReduceMax", hidden, axes=[1, 2]), zero)
    step = add_node("Div", add_node("Sub", maximum, minimum), max_level)
    lowest_level = add_node("Round", add_node("Div", minimum, step))
    levels = add_node("Round", add_node("Div", hidden, step))
    return add_node("Min", levels, add_node("Add", lowest_level, max_level)), step


def _add_quantized_product(
    builder: GraphBuilder, node: onnx.NodeProto, quantize: Callable[[str], tuple[str, str]]
) -> None:
    hidden, matrix, column_scales, _, bias = node.input
    levels, step = quantize(hidden)
    product = builder.add_node(
        "MatMul", levels, builder.add_node("Cast", matrix, to=TensorProto.FLOAT)
    )
    scaled = builder.add_node("Mul", product, builder.add_node("Mul", step, column_scales))
    builder.nodes.append(helper.make_node("Add", [scaled, bias], node.output))
