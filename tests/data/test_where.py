import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from slicewise import InputError
from slicewise.data.where import condition, keep_rows

FRAME = pd.DataFrame(
    {
        "Kod": ["0000000", "0200000", "0201000", "0202000"],
        "Country Name": ["New York", "O'Brien; drop table", None, "Łódź"],
        "year": [2019, 2020, 2021, 2022],
        "wage [zł]": np.array([0.1, np.nan, 2.5, -3], np.float32),
        "sex": pd.Categorical(["F", "M", None, "F"]),
        "day": pd.to_datetime(["2020-01-01", "2020-06-01", "2021-01-01", None]),
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("year >= 2021", [2, 3]),
        ("YEAR==2020", [1]),
        ("Kod != 0000000", [1, 2, 3]),
        ("Kod not like '*00000'", [2, 3]),
        ("Kod LIKE '02_1%'", [2]),
        ("year like 202?", [1, 2, 3]),
        ("Country Name = New York", [0]),
        ("\"Country Name\" = 'O''Brien; drop table'", [1]),
        ("`wage [zł]` = 0.1", [0]),
        ("'wage [zł]' < -1", [3]),
        ("'wage [zł]' is missing", [1]),
        ("sex is not null", [0, 1, 3]),
        ("sex <> F", [1, 2]),
        ("sex in ['M', 'X'] or year in (2022)", [1, 3]),
        ("year between 2020 and 2021 and sex = M", [1]),
        ("year = 2019 or year = 2020 and sex = M", [0, 1]),
        ("(year = 2019 | year = 2020) & not sex = M", [0]),
        ("day > 2020-03-01", [1, 2]),
    ],
)
def test_conditions_on_frames_and_batches(text, rows):
    parsed = pickle.loads(pickle.dumps(condition(text, list(FRAME))))
    batch = pa.RecordBatch.from_pandas(FRAME[list(parsed.columns)])
    assert np.flatnonzero(parsed.mask(FRAME)).tolist() == rows
    assert np.flatnonzero(parsed.mask(batch)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("yaer > 1", "Did you mean 'year'"),
        ("year > soon", "holds numbers"),
        ("day > 1/2/2020", "dates such as"),
        ("year", "expected =, !="),
        ("year = 'x", "expected a value"),
        ("(year = 1", r"expected '\)'"),
        ("sex = f", "No row meets"),
    ],
)
def test_bad_conditions(text, message):
    with pytest.raises(InputError, match=message):
        keep_rows(FRAME, text)


def test_rows_keep_their_labels_and_the_others_are_counted():
    kept = keep_rows(FRAME, ["year > 2019", "sex = F"])
    assert kept.index.tolist() == [3]
    assert kept.attrs["notes"][0].startswith("Left out 3 rows")
    assert FRAME.attrs == {}


@pytest.mark.parametrize(("where", "hinted"), [("age > 200", False), ("sex = f", True)])
def test_letter_case_is_blamed_only_where_letters_are_compared(where, hinted):
    with pytest.raises(ValueError, match="No row meets") as caught:
        keep_rows(pd.DataFrame({"age": [30], "sex": ["F"]}), where)
    assert ("letter case" in str(caught.value)) == hinted
