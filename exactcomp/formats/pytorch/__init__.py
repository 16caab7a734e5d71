"""PyTorch modules. `torch.export` gives a graph without changes in place, and `translation` restates it in ONNX."""

import copy
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.numbers import count


def from_torch(module: Any, input_shape: Sequence[int] | None = None) -> Composition:
    """The function of a `torch.nn.Module` in evaluation mode, with inputs and outputs flattened in C order.

    Parameters
    ----------
    module : torch.nn.Module
        It takes one tensor, and is left as it is.
    input_shape : tuple of int, optional
        The shape of that tensor, batch axis included. By default (1, n), for the n inputs of the first `Linear`.

    Returns
    -------
    Composition

    Raises
    ------
    InputError
        If the module branches on its input's values, changes its own state, or has an operator that is not read.

    Examples
    --------
    >>> import torch
    >>> from_torch(torch.nn.ReLU(), (1, 2))(-1, 3)
    (0, 3)
    """
    # Importing PyTorch takes seconds, so what is plainly no module is refused without it.
    torch: Any = import_module("torch") if hasattr(module, "state_dict") and find_spec("torch") else None
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"module is {quote(module)}; expected a torch.nn.Module")
    from exactcomp.formats.onnx.reader import from_bytes
    from exactcomp.formats.pytorch.translation import translate

    shape = _shape(torch, module, input_shape)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        content = translate(_exported(torch, module, shape))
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


def _exported(torch: Any, module: Any, shape: tuple[int, ...]) -> Any:
    """The module's program in PyTorch's core operators. It is traced on a tensor that has no values."""
    from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

    from exactcomp.formats.pytorch.tracing import Traceable

    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise InputError("module holds TorchScript; expected the module as it was before torch.jit compiled it")
    dtype = next((weights.dtype for weights in module.parameters() if weights.is_floating_point()), torch.float64)
    rules = torch.export.default_decompositions()
    # Each is one table as it stands. Decomposed, it would take several factors, or a comparison that jumps.
    for name in ("_prelu_kernel", "hardsigmoid"):
        rules.pop(getattr(torch.ops.aten, name).default, None)
    try:
        twin = Traceable(_frozen_copy(torch, module))
        return torch.export.export(twin, (torch.zeros(shape, dtype=dtype),), strict=False).run_decompositions(rules)
    except GuardOnDataDependentSymNode as error:
        raise InputError("cannot trace the module: its Python code depends on the values of a tensor") from error
    except Exception as error:  # the module's own code runs here, and may raise anything
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot trace the module with input_shape={shape}: {cause}") from error


def _frozen_copy(torch: Any, module: Any) -> Any:
    """A copy in evaluation mode, in which a parametrised weight, as of `spectral_norm`, keeps its present value."""
    # Pruning and `weight_norm` leave a computed tensor on the module, which cannot be copied with its history.
    held = (value for part in module.modules() for value in vars(part).values() if isinstance(value, torch.Tensor))
    copies = {id(tensor): tensor.detach().clone() for tensor in held if not tensor.is_leaf}
    twin = copy.deepcopy(module, copies).cpu().eval()
    for part in list(twin.modules()):
        # Removing the parametrisation would change the class, which the copy shares with the module.
        for rule in getattr(part, "parametrizations", {}).values():
            rule.register_buffer("frozen", rule().clone())
            rule.forward = partial(getattr, rule, "frozen")
    return twin
