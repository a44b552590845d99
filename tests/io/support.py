"""Helpers for the tests of the readers."""

from pathlib import Path

from sketchrec.io.corpus import load_corpus

EXAMPLE_DIRECTORY = Path(__file__).resolve().parents[2] / "data" / "examples"
LINE_INKML = "<ink><trace>0 0, 1 0, 2 0, 3 0</trace><trace>5 5, 6 6</trace></ink>"


def write_files(directory, contents):
    for name, content in contents.items():
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def load_content(directory, content, name="file"):
    return load_corpus(write_files(directory, {name: content}) / name, directory / ".cache")


def load_sketch(directory, content):
    corpus = load_content(directory, content)
    assert corpus.rejections == []
    (sketch,) = corpus.sketches
    return sketch


def load_rejection(directory, content):
    (rejection,) = load_content(directory, content).rejections
    return rejection


def load_with_manifest(directory, contents, manifest):
    write_files(directory / "ink", contents)
    write_files(directory, {"corpus.toml": f'path = "ink"\n{manifest}'})
    return load_corpus(directory / "corpus.toml", directory / ".cache")


def list_strokes(sketch):
    return [stroke.tolist() for stroke in sketch.get_strokes()]


def list_symbols(symbols):
    return [(symbol.label, symbol.spans.tolist()) for symbol in symbols]


def describe_sketch(sketch):
    times = None if sketch.times is None else str(sketch.times.tolist())
    labels = list_symbols(sketch.symbols), list_symbols(sketch.background)
    return list_strokes(sketch), times, labels, sketch.writer_id
