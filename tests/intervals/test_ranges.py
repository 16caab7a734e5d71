from itertools import product

from gmpy2 import mpq

from exactcomp.circuit import form_of
from exactcomp.core.table import ABS, Floor, Table
from exactcomp.intervals.rational import form_range
from exactcomp.intervals.tables import table_range


def test_the_range_of_a_form_is_that_at_the_corners():
    form = form_of({0: mpq(2), 2: mpq(-1, 3)}, mpq(5))
    box = [(mpq(-1), mpq(2)), (mpq(0), mpq(9)), (mpq(3), mpq(6))]
    values = [form.at(corner) for corner in product(*box)]
    assert form_range(form, box) == (min(values), max(values))


def test_the_range_of_a_table_holds_both_ends_and_the_knots_between():
    zigzag = Table.through([mpq(0), mpq(1), mpq(2), mpq(3)], [mpq(0), mpq(4), mpq(-2), mpq(0)])
    assert table_range(zigzag, (mpq(1, 2), mpq(3))) == (-2, 4)
    assert table_range(ABS, (mpq(-2), mpq(-2))) == (2, 2)
    assert table_range(Floor(), (mpq(1), mpq(3))) == (1, 3)
