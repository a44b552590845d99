import subprocess
import sys

from sketchrec.utils.locks import acquire_shared_lock, open_lock_file, try_exclusive_lock

HOLDER = """
import sys, pathlib
from sketchrec.utils.locks import hold_lock
with hold_lock(pathlib.Path(sys.argv[1]), "test"):
    print(flush=True)
    sys.stdin.read()
"""


def is_free(path):
    with open_lock_file(path) as stream:
        return try_exclusive_lock(stream)


def test_lock_is_released_when_its_process_is_killed(tmp_path):
    path = tmp_path / "locks" / "a"
    command = [sys.executable, "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert not is_free(path)
        holder.kill()
        holder.wait()
        assert is_free(path)


def test_shared_locks_exclude_only_an_exclusive_lock(tmp_path):
    path = tmp_path / "a"
    with open_lock_file(path) as first, open_lock_file(path) as second:
        acquire_shared_lock(first)
        acquire_shared_lock(second)
        assert not is_free(path)
    assert is_free(path)
