"""A composition as a trainable PyTorch module."""

import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from exactcomp.constructions.networks import maps_of, to_network
from exactcomp.core.affine_map import AffineMap, Exact, as_floats, as_rationals
from exactcomp.core.balls import approximation
from exactcomp.core.box import BoxLike
from exactcomp.core.composition import Composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.number_text import short_text
from exactcomp.core.numbers import Number, rational, to_float
from exactcomp.formats.files import RoundingWarning
from exactcomp.formats.limits import require_size
from exactcomp.measures.options import known_options_only

# The digits to which an irrational scale is computed before the last layer is rounded.
SCALE_DIGITS = 40


@known_options_only
def to_torch(F: Composition, box: BoxLike = None, *, dtype: Any = None, time_limit: Number = None) -> Any:
    """The network of `ec.to_network` as a trainable module, with each weight rounded to a float.

    Parameters
    ----------
    F, box, time_limit
        As for `ec.to_network`.
    dtype : torch.dtype, optional
        The type of the weights; by default `torch.float64`.

    Returns
    -------
    torch.nn.Sequential
        Dense `Linear` layers with `ReLU` between them. Its `notes` say what was rounded, and are empty if the module's
        weights are exact. Each note is also given as a `RoundingWarning`.

    Raises
    ------
    InputError, NotExactError
        As for `ec.to_network`; also if PyTorch is not installed, or a weight is too large for the type.
    LimitError
        If the dense layers would be too large.

    Examples
    --------
    >>> import exactcomp as ec
    >>> import torch
    >>> module = ec.to_torch(ec.factor("Max(x, y)"), dtype=torch.float32)
    >>> module(torch.tensor([2.0, 5.0])).item(), module.notes
    (5.0, ())
    """
    network = to_network(F, box, time_limit=time_limit)
    maps = maps_of(network, "F")
    require_size([sum(layer.input_size * layer.output_size for layer in maps)])
    if not find_spec("torch"):
        raise InputError("to_torch needs PyTorch; install exactcomp[torch], or save the network as .onnx")
    torch: Any = import_module("torch")
    dtype = torch.float64 if dtype is None else dtype
    if not isinstance(dtype, torch.dtype) or not dtype.is_floating_point:
        raise InputError(f"dtype is {quote(dtype)}; expected a type of floats, such as torch.float32")
    notes = []
    if network.scale != 1:
        maps[-1] = _scaled(maps[-1], rational(approximation(network.scale, SCALE_DIGITS)))
        notes.append(f"the irrational scale {short_text(network.scale)} was multiplied into the last layer")
    errors = list[float]()
    module = torch.nn.Sequential()
    for layer in maps:
        weights, bias = (_rounded(torch, part, dtype, errors) for part in (layer.weights, layer.bias))
        matrix = AffineMap(layer.input_size, layer.starts, layer.columns, weights, bias).dense()
        # Without initial values, so that the user's random numbers stay as they were.
        linear = torch.nn.utils.skip_init(torch.nn.Linear, layer.input_size, layer.output_size, dtype=dtype)
        linear.load_state_dict({"weight": torch.from_numpy(matrix), "bias": torch.from_numpy(bias)})
        module.extend([linear, torch.nn.ReLU()])
    del module[-1]
    if errors:
        notes.append(f"{len(errors):,} weight(s) were rounded to {dtype}, by at most {max(errors):.2g} of their size")
    for note in notes:
        warnings.warn(note, RoundingWarning, stacklevel=3)
    module.notes = tuple(notes)
    return module


def _scaled(layer: AffineMap, scale: Any) -> AffineMap:
    weights, bias = (np.array(as_rationals(part), object) * scale for part in (layer.weights, layer.bias))
    return AffineMap(layer.input_size, layer.starts, layer.columns, weights, bias)


def _rounded(torch: Any, values: Exact, dtype: Any, errors: list[float]) -> Exact:
    """The values in the given type, as 64-bit floats. The relative error of each that changes is added to `errors`."""
    floats: Exact = torch.tensor(as_floats(values)).to(dtype).double().numpy()
    if not np.isfinite(floats).all():
        raise InputError(f"a weight is too large for {dtype}; ec.to_network gives the exact network")
    changed = values != floats
    pairs = zip(as_rationals(values[changed]), as_rationals(floats[changed]), strict=True)
    errors += (to_float(abs(near / exact - 1)) for exact, near in pairs)
    return floats
