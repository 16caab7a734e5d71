"""Writing certificates. The checker's own regions are driven, so what is written has been checked on the way."""

from exactcomp.engines.cells.proving.writer import certificate_data

__all__ = ["certificate_data"]
