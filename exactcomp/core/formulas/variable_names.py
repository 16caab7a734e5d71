"""What a name means in a condition, a polyhedron or a box."""

from collections.abc import Sequence

from exactcomp.core.errors import InputError, quote

MAX_LISTED_NAMES = 12


class VariableNames:
    """A function's own names, and those by position: x0, x_0, X_0 and x[0] for an input, and likewise y for an output.

    `readings` has the variables that each name could mean, numbered with the inputs first and then the outputs.
    """

    def __init__(self, own_names: Sequence[str] | None, input_size: int, output_size: int = 0) -> None:
        self.own_names = own_names or ()
        self.positions = {"x": range(input_size), "y": range(input_size, input_size + output_size)}
        self.readings: dict[str, set[int]] = {"x": {0}} if input_size == 1 and not own_names else {}
        for letter, positions in self.positions.items():
            for i, position in enumerate(positions):
                for name in (f"{letter}{i}", f"{letter}_{i}", f"{letter.upper()}_{i}", f"{letter}[{i}]"):
                    self.readings[name] = {position}
        for position, name in enumerate(self.own_names):
            self.readings.setdefault(name, set()).add(position)

    def position_of(self, name: str) -> int:
        """The number of the one variable that a name means."""
        readings = self.readings.get(name, set())
        if len(readings) == 1:
            return min(readings)
        if readings:
            own = self.own_names.index(name)
            raise InputError(
                f"{quote(name)} is ambiguous: it is the name of the input x[{own}], but by position it means "
                f"{name[0].lower()}[{name[1:].strip('_[]')}]; write one of these two"
            )
        known = [", ".join(map(quote, self.own_names))] if 0 < len(self.own_names) <= MAX_LISTED_NAMES else []
        for letter, positions in self.positions.items():
            if positions:
                known.append(f"{letter}0 to {letter}{len(positions) - 1}" if positions[1:] else f"{letter}0")
        raise InputError(f"the function has no variable {quote(name)}; expected {' or '.join(known)}")
