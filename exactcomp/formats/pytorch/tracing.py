"""Closing the gaps through which a value could pass unseen by `torch.export`."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from exactcomp.core.errors import InputError


class _VisibleData(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Reads `.data` as `.detach()`, which shares the same memory, and refuses an assignment to it."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if function == torch.Tensor.data.__set__:
            raise InputError("it assigns to .data, which PyTorch's export leaves out; write a new tensor instead")
        if function == torch.Tensor.data.__get__:
            return args[0].detach()
        return function(*args, **(kwargs or {}))


class Traceable(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: Any) -> Any:
        with _VisibleData():
            return self.module(x)
