import io
import zipfile

import pytest

from sketchrec import InputError, read_sketches
from tests.io.support import EXAMPLE_DIRECTORY, LINE_INKML, describe_sketch


def create_file(content, name):
    file = io.BytesIO(content.encode())
    file.name = name
    return file


@pytest.mark.parametrize(
    "path", sorted((EXAMPLE_DIRECTORY / "formats").iterdir()), ids=lambda path: path.name
)
def test_file_object_gives_the_sketches_of_its_path(path):
    with path.open("rb") as file:
        actual, expected = (
            [(sketch.sketch_id, sketch.format, describe_sketch(sketch)) for sketch in read_sketches(source)]
            for source in (file, path)
        )
        assert actual == expected and not file.closed


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("../../a.inkml", "a.inkml"),
        (b"a", "a"),
        *((name, "stream") for name in (None, 3, "..", "a\0", "a" * 300)),
    ],
)
def test_name_of_file_object_identifies_the_sketch(name, expected):
    assert read_sketches(create_file(LINE_INKML, name))[0].sketch_id == expected


def test_file_object_may_be_an_archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.inkml", LINE_INKML)
    file.seek(0)
    assert [sketch.sketch_id for sketch in read_sketches(file)] == ["a.inkml"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("stroke,x,y\n0,a,1\n", "a.csv", "^a.csv, line 2: x is 'a'"),
        ("", "a.inkml", "^a.inkml: the file is empty"),
        ("Text.", None, "^stream: the content is in no known ink format"),
        ("Text.", "a.zip", "^a.zip: the archive is damaged"),
        (f'path = "{EXAMPLE_DIRECTORY}"', "a.toml", "^a.toml: a manifest cannot be read"),
    ],
)
def test_error_names_the_file_object(content, name, message):
    with pytest.raises(InputError, match=message):
        read_sketches(create_file(content, name))


def test_text_file_object_is_refused():
    with pytest.raises(TypeError, match="binary mode, not StringIO"):
        read_sketches(io.StringIO(LINE_INKML))
