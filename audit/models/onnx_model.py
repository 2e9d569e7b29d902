"""An ONNX model as a function."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, needs_extra
from audit.core.space import Array
from audit.models.outputs import Function

TYPES = {
    "float": np.float32,
    "double": np.float64,
    "int64": np.int64,
    "int32": np.int32,
    "bool": bool,
    "string": object,
}
ROWS_PER_RUN = 1024


def load_onnx(path: Path) -> Function:
    """It has one input for each column, or one for them all."""
    with needs_extra("onnx", "An ONNX model"):
        import onnx
        import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base
        raise InputError(f"{path} is not a readable ONNX model: {error}") from error
    inputs, outputs = session.get_inputs(), session.get_outputs()
    scores = next((o for o in outputs if "float" in o.type or "double" in o.type), outputs[0]).name
    fixed = inputs[0].shape[0] if inputs[0].shape and isinstance(inputs[0].shape[0], int) else None

    def run(block: Any) -> Any:
        columns = [block.iloc[:, i] for i in range(len(inputs))] if len(inputs) > 1 else [block]
        feed = {own.name: _tensor(column, own) for own, column in zip(inputs, columns, strict=True)}
        try:
            return session.run([scores], feed)[0]
        except Exception as error:
            raise ValueError(str(error)) from error

    def call(rows: Any) -> Any:
        size = fixed or ROWS_PER_RUN
        index = np.resize(np.arange(len(rows)), -(-len(rows) // size) * size if fixed else len(rows))
        parts = [run(rows.take(index[start : start + size], axis=0)) for start in range(0, len(index), size)]
        return (
            [row for part in parts for row in part] if isinstance(parts[0], list) else np.concatenate(parts)
        )[: len(rows)]

    nodes = onnx.load(path, load_external_data=False).graph.node
    stated = [a for node in nodes for a in node.attribute if a.name.startswith("classlabels_")]
    classes = [*(text.decode() for text in stated[-1].strings), *stated[-1].ints] if stated else None
    return Function(call, [own.name for own in inputs] if len(inputs) > 1 else None, classes)


def _tensor(values: Any, own: Any) -> Array:
    kind = TYPES.get(own.type.removeprefix("tensor(").removesuffix(")"))
    if kind is None:
        raise ValueError(f"its input '{own.name}' has the type {own.type}, which is not supported")
    array = (
        pd.DataFrame(values).fillna("").astype(str).to_numpy(object) if kind is object else np.asarray(values)
    )
    if array.ndim == 4 and own.shape[-1] == array.shape[1] != own.shape[1]:  # it takes channels last
        array = array.transpose(0, 2, 3, 1)
    if len(own.shape) in (1, 2):
        array = array.reshape(len(array), *[-1] * (len(own.shape) - 1))
    return np.ascontiguousarray(
        array.round() if kind in (np.int64, np.int32) and array.dtype.kind == "f" else array, kind
    )
