import contextlib
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.formats.text_numbers import all_digits, read_numbers


def loaded(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ec.load(folder / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n0.1,-2.5\n2,3",
        "x,y\n0,1\n1/10,-5/2\n2,3\n",
        "\ufeffx,y\r\n0,1\r\n\r\n0.1,−2.5\r\n,\r\n2,3\r\n",
        "\ufeff0,1\r1e-1,-2.5\r2,3\r",
        "Run 7, 2024\n\ntime (s),height\n2,3\n0,1\n.1,-2.5\n2,3.0\n",
        "Messung 3;;\nx;y;\n0;1;\n0,1;-2,5;\n2;3;\n",
        "sep=;\n0;1\n0.1;-2.5\n2;3\n",
        '"x","y"\n"0","1"\n"0,1","-2,5"\n"2","3"\n',
        "0\t1\n0,1\t-2,5\n2\t3\n",
        "# x y\n  0   1\n 0.1 -2.5 \n  2   3\n# end\n",
        "0, 1\n0.1 , -2.5\n+2, 3\n",
        "x,,y\n[m],,-\n0,,1\n0.1,,-2.5\n2,,3\n",
        "0,,1\n0.1,,-2.5\n2,,3\n",
        "Y,X\n1,0\n-2.5,0.1\n3,2\n",
        ",x,y,remark\n0,0,1,a\n1,0.1,-2.5,\n2,2,3,b; c\n",
        "Results, 2024\n0,1\n0.1,–2.5\n2,3\n",
        "f(x),x\n1,0\n-2.5,0.1\n3,2\n",
        "y [m],x [s]\n1,0\n-2.5,0.1\n3,2\n",
        "t,x\n0,1\n0.1,-2.5\n2,3\n",
        "name,time,height,remark\na,0,1,checked\nb,0.1,-2.5\nc,2,3,\n",
        ",0,1\n,0.1,-2.5\n,2,3\n",
        "Höhe\n0,1\n0.1,-2.5\n2,3".encode("latin-1"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    knots, _, _, values = loaded(tmp_path, text).dag.nodes[0].factor.table.lists
    assert (knots, values) == ([0, Fraction(1, 10), 2], [1, -2.5, 3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n0,1\n\n1,2\n0.0,3\n", "line 5 .* line 2"),
        ("x,y\n", "no rows"),
        ("1\n2\n", "two numbers"),
        ("0,abc\n1,2\n", "line 1"),
        ("about 0,1\n1,2\n", "line 1"),
        ("height,x\n0,1\n1,2\n", "which column"),
        ("null,1\n1,2\n", "line 1"),
        ("12:30,1,2\n12:31,2,3\n", "two numbers"),
        ("t,h\nnan,nan\n1,2\n", "line 2"),
        ("x,y\n0,\n1,2\n", "line 2"),
        ("0,1\n1\n", "line 2"),
        ("x;y\n0;1\n1,5\n", "line 3"),
        ("t,h\n0%,10%\n1,2\n", "line 2"),
        ("t,h\n½,¼\n1,2\n", "line 2"),
        ("t,h\n0,\n0.5,\n1,2\n", "line 2"),
        ("x,y,,\n0,5,1,5\n", "semicolons"),
        ("0,1\n#N/A,2\n3,4", "line 2"),
        ("0,1\n1,2\nTotal,3\n", "line 3"),
        ("0,5,1,5\n1,5,2,5\n", "semicolons"),
        ("1.234,5;2\n", "thousands"),
        ("1.000;2\n2.000;3\n", "thousands"),
        ('"1,000",2\n', "thousands"),
        ("0,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    with pytest.raises(ec.InputError, match=cause):
        loaded(tmp_path, text)


def test_save_then_load(tmp_path):
    F = ec.factor("Abs(x - 1/2)") @ ec.interpolant([0, "1/3"], [0, 1])
    ec.save(F, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "x,y\n0,0.5\n1/6,0\n1/3,0.5\n"
    with pytest.raises(ec.InputError, match="constant beyond"):
        ec.save(ec.factor("Abs(x)"), tmp_path / "t.csv")


@given(st.from_regex(r"[-+]?0?[0-9]{1,3}(/0?[1-9]|(\.[0-9]{0,3})?([eE][-+]?[0-9]{1,2})?)", fullmatch=True))
def test_numbers_are_read_and_written_exactly(text):
    (number,) = read_numbers([text], "number")
    assert number == Fraction(text) == Fraction(all_digits(number) or text)


@given(text=st.text('019,;."\n\t -/ex#y\0', max_size=20))
def test_only_our_errors_come_out(tmp_path_factory, text):
    with contextlib.suppress(ec.Error):
        assert loaded(tmp_path_factory.getbasetemp(), text)(0).is_Rational
