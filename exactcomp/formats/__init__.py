"""Files: ONNX, .nnet, tables in CSV and our own JSON; and PyTorch modules."""

from exactcomp.formats.files import RoundingWarning, load, save
from exactcomp.formats.pytorch import from_torch

__all__ = ["RoundingWarning", "from_torch", "load", "save"]
