from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import slicewise
from slicewise.report import write_plot
from slicewise.report.pictures import NARROW, WIDE, to_svg
from slicewise.report.plots.style import drawing, told_apart


def svg_of(draw, size=WIDE):
    def within_style(ax):
        with drawing(ax):
            draw(ax)

    return to_svg(SimpleNamespace(draw=within_style), size)


def texts_of(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_labels_stay_text_on_every_part_of_a_chart():
    def draw(ax):
        ax.barh([r"$\bad$", "<a> & b", "東京\x1b"], [1, 2, 3], label="$1 to $2")
        ax.set_xlabel("$x^$ \x07")
        ax.legend()

    wanted = {r"$\bad$", "<a> & b", r"東京\x1b", "$1 to $2", r"$x^$ \x07"}
    assert wanted <= set(texts_of(svg_of(draw)))


def test_logarithmic_axes_and_colour_bars_have_plain_numbers():
    def draw(ax):
        dots = ax.scatter([0.01, 1000], [1, 2], c=[1e5, 1e8], norm="log")
        ax.set_xscale("log")
        ax.figure.colorbar(dots)

    texts = texts_of(svg_of(draw))
    assert {"0.01", "1,000", "100,000"} <= set(texts)
    assert not [text for text in texts if "$" in text]


@pytest.mark.filterwarnings("error")
def test_long_names_leave_room_for_the_plot():
    names = [f"gross domestic product per head {'and more ' * 20}{year}" for year in (2020, 2021)]

    def draw(ax):
        ax.barh(names, [1, 2])
        ax.set(xlabel=names[0], ylabel=names[1])

    assert {"gross domes…e 2020", "gross domes…e 2021"} <= set(texts_of(svg_of(draw, NARROW)))


def test_crowded_years_are_thinned_and_crowded_names_are_all_kept():
    def bars(labels, size):
        return texts_of(svg_of(lambda ax: ax.set_xticks(range(12), labels), size))

    years, names = (
        list(map(str, range(2010, 2022))),
        [f"city {letter}" for letter in "abcdefghijkl"],
    )
    assert set(years) <= set(bars(years, WIDE))
    assert [text for text in bars(years, NARROW) if text in years] == years[::2]
    assert set(names) <= set(bars(names, NARROW))


def test_many_points_keep_the_image_small(rng):
    assert len(svg_of(lambda ax: ax.scatter(*rng.normal(size=(2, 30_000)), s=2))) < 600_000


def test_a_picture_does_not_depend_on_the_users_settings_or_change_them():
    def draw(ax):
        ax.plot([1, 2])

    plain = svg_of(draw)
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30}):
        assert svg_of(draw) == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_drawing_uses_the_given_axes():
    ax = Figure().subplots()
    with drawing(ax) as used:
        assert used is ax


def test_one_chart_is_chosen_by_position_or_title(rng):
    model = slicewise.SparseRegression().fit(x := rng.normal(size=(60, 3)), x[:, 0])
    left, right = Figure().subplots(1, 2)
    assert slicewise.plot(model, 1, left) is left
    assert slicewise.plot(model, "HELD-OUT", right).get_ylabel() == left.get_ylabel() != ""
    with pytest.raises(slicewise.InputError, match=r"no chart 'pie'.* 0 \("):
        slicewise.plot(model, "pie")


@pytest.mark.parametrize("write", ["write_report", "write_plot", "export_tables"])
@pytest.mark.parametrize(("thing", "name"), [(slicewise.SIR(), "unfitted SIR"), ([], "a list")])
def test_only_results_are_written(write, thing, name, tmp_path):
    with pytest.raises(slicewise.InputError, match=name):
        getattr(slicewise, write)(thing, tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.svg", b"<?xml")]
)
def test_the_name_chooses_the_format(name, start, tmp_path):
    write_plot(slicewise.fit_table(np.array([[9, 3], [4, 8]]), method="ml"), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_the_plane_shows_the_rows_of_every_class(rng):
    x = rng.standard_normal((600, 4))
    sectors = [f"s{k}" for k in np.arctan2(x[:, 0], x[:, 1]) * 6 // np.pi]
    ax = slicewise.plot(slicewise.SIR(2).fit(x, sectors), "first two")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 600


def test_shortened_labels_keep_the_part_that_differs():
    years = [f"ogółem;ogółem;{year};[m2]" for year in (2010, 2015, 2020)]
    assert told_apart(years, 30) == years
    assert told_apart(years, 20) == ["…2010…", "…2015…", "…2020…"]
    mixed = [f"{x} of all households {year} in złoty" for x in ("pay", "rent") for year in (1, 2)]
    short = told_apart([*mixed, "age"], 20)
    assert (len(set(short)), short[-1]) == (5, "age")
    assert max(map(len, short)) <= 20
