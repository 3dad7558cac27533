import pytest

from slicewise.data.names import find_columns, listing
from slicewise.errors import InputError

NAMES = ["id", "wage_1", "Wage_2", "a,b", "c:d", "x[1]", "X", "x"]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("ID", ["id"]),
        ("wage_*", ["wage_1", "Wage_2"]),
        ("wage_2:id", ["id", "wage_1", "Wage_2"]),
        ("id, wage_1,id", ["id", "wage_1"]),
        (["a,b", "c:d", "x[1]", "x"], ["a,b", "c:d", "x[1]", "x"]),
        ("x[*", ["x[1]"]),
    ],
)
def test_names_ranges_and_patterns(wanted, found):
    assert find_columns(wanted, NAMES) == found


@pytest.mark.parametrize("wanted", ["nothing*", "id:nothing", " x "])
def test_a_name_that_fits_none_or_several_is_refused(wanted):
    with pytest.raises(InputError, match="There is no column"):
        find_columns(wanted, NAMES)


def test_long_listings_are_cut_short():
    assert [listing("abcd"[:n], most=3) for n in (1, 2, 4)] == [
        "a",
        "a and b",
        "a, b, c and 1 more",
    ]


def test_a_part_of_a_name_suggests_its_column():
    with pytest.raises(ValueError, match="Did you mean 'Unemployment Rate'"):
        find_columns("rate", ["State", "Unemployment Rate"])
