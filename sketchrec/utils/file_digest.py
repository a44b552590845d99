"""The content digest of a file, for source files and artifacts alike."""

import os
from pathlib import Path

import xxhash

BLOCK_BYTES = 2**20


def hash_file(path: str | Path) -> tuple[int, str]:
    """Return the size and the digest of a file's content."""
    digest, size = xxhash.xxh3_128(), 0
    descriptor = os.open(path, os.O_RDONLY)
    try:
        while block := os.read(descriptor, BLOCK_BYTES):
            digest.update(block)
            size += len(block)
    finally:
        os.close(descriptor)
    return size, digest.hexdigest()
