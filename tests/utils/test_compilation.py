from sketchrec.utils import compilation


def test_kernel_runs_without_a_writable_cache_directory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(compilation, "CACHE_ROOT", tmp_path / "file" / "kernels")
    monkeypatch.setattr(compilation, "get_cache_directory", compilation.get_cache_directory.__wrapped__)
    # numba finds no other cache location for a function without a source file.
    namespace = {"__name__": compilation.__name__}
    exec("def increment(value): return value + 1", namespace)
    assert compilation.compile_kernel()(namespace["increment"])(1) == 2
