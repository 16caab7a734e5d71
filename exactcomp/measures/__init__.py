"""The questions that users ask. Each checks its arguments in `task`, and `dispatch` names the engine that answers."""
