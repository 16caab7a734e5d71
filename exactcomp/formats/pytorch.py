"""PyTorch modules, by way of their ONNX export."""

import copy
import io
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import count

OPSET = 19


def from_torch(module: Any, input_shape: Sequence[int] | None = None) -> Composition:
    """The function of a `torch.nn.Module` in evaluation mode, with inputs and outputs flattened in C order.

    `input_shape` is that of the tensor that the module takes, batch axis included. Without it, it is (1, n) for the
    n inputs of the module's first `Linear`. The module is left as it is.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"module is {quote(module)}; expected a torch.nn.Module")
    from exactcomp.formats.onnx.reader import from_bytes

    shape = _shape(torch, module, input_shape)
    dtype = next((weights.dtype for weights in module.parameters() if weights.is_floating_point()), torch.float64)
    try:
        content = _traced(torch, copy.deepcopy(module).cpu().eval(), torch.zeros(shape, dtype=dtype))
    except Exception as error:  # the module's own code runs here, and may raise anything
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot trace the module with input_shape={shape}: {cause}") from error
    return from_bytes(content, Path())


def _shape(torch: Any, module: Any, input_shape: Sequence[int] | None) -> tuple[int, ...]:
    if input_shape is None:
        sized = (part for part in module.modules() if getattr(getattr(part, "weight", None), "ndim", 0) > 1)
        if not isinstance(first := next(sized, None), torch.nn.Linear):
            raise InputError("input_shape is None; expected one such as (1, 3, 8, 8), as no Linear layer comes first")
        return (1, first.in_features)
    if not isinstance(input_shape, tuple | list):
        raise InputError(f"input_shape is {quote(input_shape)}; expected sizes such as (1, 3, 8, 8)")
    return tuple(count(size, "a size in input_shape", 1) for size in input_shape)


def _traced(torch: Any, module: Any, example: Any) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Folding constants would round them. The tracing exporter, unlike the newer one, needs no further package.
        torch.onnx.export(module, (example,), content, dynamo=False, do_constant_folding=False, opset_version=OPSET)
    if any(issubclass(warning.category, torch.jit.TracerWarning) for warning in caught):
        # A trace freezes each branch. That is right for a test of shapes, which also runs on tensors without values.
        try:
            module.to("meta")(example.to("meta"))
        except (RuntimeError, TypeError) as error:
            raise InputError("its Python code depends on the values of its input") from error
    return content.getvalue()
