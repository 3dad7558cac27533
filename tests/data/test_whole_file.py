import pytest

from slicewise.data.writing import whole_file
from slicewise.errors import InputError


def write(path, text, then=lambda: None):
    with whole_file(path) as draft:
        draft.write_text(text)
        then()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write(tmp_path / "out.csv", "old")
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "out.csv", "new", then=lambda: 1 / 0)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .*nowhere"):
        write(tmp_path / "nowhere" / "out.csv", "new")
