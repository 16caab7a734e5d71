"""The questions that users ask. Each checks its arguments and picks an engine."""
