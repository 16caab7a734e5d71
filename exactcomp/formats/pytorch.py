"""PyTorch modules, by way of their ONNX export."""

import copy
import io
import math
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import count
from exactcomp.core.table import Floats

OPSET = 19
CLUSTERS, CLUSTER_SIZE = 3, 4


def from_torch(module: Any, input_shape: Sequence[int] | None = None) -> Composition:
    """The function of a `torch.nn.Module` in evaluation mode, with inputs and outputs flattened in C order.

    `input_shape` is that of the tensor that the module takes, batch axis included. Without it, it is (1, n) for the
    n inputs of the module's first `Linear`. The module is left as it is. One whose export by PyTorch gives
    other values at a few test points is refused.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"module is {quote(module)}; expected a torch.nn.Module")
    from exactcomp.formats.onnx.reader import from_bytes

    shape = _shape(torch, module, input_shape)
    dtype = next((weights.dtype for weights in module.parameters() if weights.is_floating_point()), torch.float64)
    precision = max(torch.finfo(kind).eps for kind in (dtype, torch.float32))  # ONNX's attributes have 32 bits
    points = _probes(math.prod(shape), precision)
    try:
        with torch.no_grad():
            twin = _frozen_copy(module)
            values = np.array([_flat(twin(torch.tensor(point, dtype=dtype).reshape(shape))) for point in points])
        content = _traced(torch, twin, torch.zeros(shape, dtype=dtype))
    except Exception as error:  # the module's own code runs here, and may raise anything
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot trace the module with input_shape={shape}: {cause}") from error
    function = from_bytes(content, Path())
    if not _agree(values, function.evaluate(points), precision):
        raise InputError(
            "PyTorch's export of the module does not give the module's values; its exporter drops changes in place to "
            "a view, whatever is done to .data, and some options such as divisor_override"
        )
    return function


def _frozen_copy(module: Any) -> Any:
    """A copy in evaluation mode, in which a parametrised weight, as of `spectral_norm`, keeps its present value."""
    twin = copy.deepcopy(module).cpu().eval()
    for part in list(twin.modules()):
        # Removing the parametrisation would change the class, which the copy shares with the module.
        for rule in getattr(part, "parametrizations", {}).values():
            rule.register_buffer("frozen", rule().clone())
            rule.forward = partial(getattr, rule, "frozen")
    return twin


def _probes(size: int, precision: float) -> Floats:
    """A few clusters of points that lie some rounding errors apart."""
    rng = np.random.default_rng(0)
    centres, shifts = rng.normal(size=(CLUSTERS, 1, size)), rng.normal(size=(CLUSTERS, CLUSTER_SIZE, size))
    return (centres + 16 * precision * shifts).reshape(-1, size)


def _flat(outputs: Any) -> Floats:
    if isinstance(outputs, Mapping | tuple | list):
        parts = outputs.values() if isinstance(outputs, Mapping) else outputs
        return np.concatenate([np.zeros(0), *(_flat(part) for part in parts if part is not None)])
    return np.array(outputs.detach().double().numpy()).ravel()


def _agree(first: Floats, second: Floats, precision: float) -> bool:
    """Whether values at the probes differ by no more than rounding explains, which a deep network may magnify."""
    if first.shape != second.shape:
        return False
    both = np.stack([first, second]).reshape(2, CLUSTERS, CLUSTER_SIZE, -1)
    with np.errstate(all="ignore"):
        allowed = 16 * np.ptp(both, axis=2).max() + precision**0.5 * np.abs(both).max(initial=1)
        return not (np.abs(first - second) > allowed).any()  # an undefined value decides nothing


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
