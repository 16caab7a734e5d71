"""Pictures of two inputs, and the command."""

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.path import Path

import exactcomp as ec
from exactcomp.cli import main


def drawn(F, box, **options):
    return ec.plot.draw(F, box, ax=Figure().subplots(), **options)


def legend_of(axes):
    return axes.get_legend().get_texts()[0].get_text()


@pytest.mark.parametrize(("norm", "order"), [("inf", np.inf), (1, 1), (2, 2)])
def test_cells_tile_the_box_with_their_slopes_and_the_star_is_in_a_steepest(norm, order):
    rng = np.random.default_rng(1)
    N = ec.network([(rng.integers(-9, 10, shape), rng.integers(-3, 4, shape[0])) for shape in [(5, 3), (2, 5)]])
    axes = drawn(N, [(-1, 1), ("1/3", "1/3"), (0, 2)], norm=norm)
    polygons, slopes = [path.vertices for path in axes.collections[0].get_paths()], axes.collections[0].get_array()
    areas = [(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 for x, y in map(np.transpose, polygons)]
    assert min(areas) > 0
    assert sum(areas) == pytest.approx(4)
    for corners, slope in zip(polygons, slopes, strict=True):
        centre = np.insert(corners[:-1].mean(axis=0), 1, 1 / 3)
        jacobian = (N.evaluate(centre + 1e-6 * np.eye(3)[[0, 2]]) - N.evaluate(centre)).T / 1e-6
        assert slope == pytest.approx(np.linalg.norm(jacobian, order), abs=1e-5)
    [star] = axes.lines[0].get_xydata()
    [starred] = [slope for corners, slope in zip(polygons, slopes, strict=True) if Path(corners).contains_point(star)]
    assert starred == slopes.max()
    assert axes.patches[0].get_path().contains_point(star)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x1", "x3")


def test_the_legend_gives_the_constant_or_names_the_jump():
    assert legend_of(drawn(ec.factor("Abs(x) + Max(0, y/2)"), (-1, 1))) == "Lipschitz constant = 3/2"
    assert legend_of(drawn(ec.factor("Abs(x) + y/3000"), (-1, 1))) == "Lipschitz constant ≈ 1.0003"
    assert "jump" in legend_of(drawn(ec.factor("x + sign(y)"), (-1, 1)))
    assert not drawn(ec.factor("x + Abs(y)"), (-1, 1), witness=False).lines


def test_smooth_functions_are_sampled_the_right_way_up():
    F, box = ec.factor("x*x + 5*y"), [(0, 2), (0, 1)]
    values = drawn(F, box, shade="value", pixels=100).images[0]
    assert (values.origin, tuple(values.get_extent())) == ("lower", (0, 2, 0, 1))
    np.testing.assert_allclose(values.get_array()[[0, -1], [-1, 0]], [4, 5], atol=0.05)
    axes = drawn(F, box, pixels=100)
    np.testing.assert_allclose(axes.images[0].get_array()[50, [0, -1]], [5, 9], atol=0.05)
    assert legend_of(axes).startswith(("Lipschitz constant = 9", "Lipschitz constant ≈ 9.0000"))
    assert "sampled" in axes.texts[0].get_text()


def test_a_function_that_is_undefined_in_part_leaves_that_part_blank():
    axes = drawn(ec.factor("sqrt(x) + y"), (-1, 1), pixels=20, norm=2)
    blank = axes.images[0].get_array().mask
    assert blank[:, :10].all()
    assert not blank[:, 12:].any()


@pytest.mark.parametrize("formula", ["-Abs(x)", "Abs(x) - Abs(y)"])
def test_the_command_writes_a_picture(formula, tmp_path):
    result = CliRunner().invoke(main, ["plot", formula, "--box", "-1", "1", "--output", str(tmp_path / "f.png")])
    assert result.exit_code == 0, result.output
    assert np.ptp(imread(tmp_path / "f.png")[..., :3], axis=2).max() > 0.5  # some pixel has a colour


def test_the_command_reads_a_file(tmp_path):
    ec.save(ec.factor("Abs(speed)"), tmp_path / "f.json")
    words = ["plot", str(tmp_path / "f.json"), "--box", "-1", "1", "--output", str(tmp_path / "f.SVG")]
    assert CliRunner().invoke(main, words).exit_code == 0
    assert "speed" in (tmp_path / "f.SVG").read_text()


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [("x", "f.txt", ".png, .svg or .pdf"), ("x", "no/f.png", "folder"), ("x + y + z", "f.png", "3 inputs free")],
)
def test_the_command_refuses(formula, name, message, tmp_path):
    result = CliRunner().invoke(main, ["plot", formula, "--box", "0", "1", "--output", str(tmp_path / name)])
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.output
