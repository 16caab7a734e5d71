"""Tables of x, y in CSV. The function of a table is the interpolant of its rows."""
