"""Reading of zip and tar archives within the size limits."""

import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

from sketchrec.errors import InputError
from sketchrec.io import limits
from sketchrec.io.sources.extraction import Member, MemberError, extract_once
from sketchrec.io.sources.listing import SourceFile
from sketchrec.utils.file_digest import hash_file

ARCHIVE_SUFFIX = re.compile(r"\.(?:zip|tar(?:\.(?:gz|bz2|xz|zst))?|tgz|tbz2?|txz|tzst)$", re.IGNORECASE)
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# gzip and bz2 report damaged data as OSError.
DECODING_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    OSError,
    RuntimeError,
    UnicodeDecodeError,
)


def is_zip_archive(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in ZIP_SIGNATURES


def is_archive(path: Path) -> bool:
    """Whether a file is an archive by content, or by name, so that a damaged one is reported as such."""
    if ARCHIVE_SUFFIX.search(path.name) or is_zip_archive(path):
        return True
    try:
        return tarfile.is_tarfile(path)
    except DECODING_ERRORS:
        return False


def get_archive_stem(path: Path) -> str:
    return ARCHIVE_SUFFIX.sub("", path.name) if ARCHIVE_SUFFIX.search(path.name) else path.stem


def extract_archive(path: Path, cache_directory: Path) -> tuple[Path, list[SourceFile]]:
    """Return the directory of the extracted members and their listing."""
    iterate_members = iterate_zip_members if is_zip_archive(path) else iterate_tar_members
    return extract_once(cache_directory / hash_file(path)[1], lambda _: iterate_members(path))


def check_expansion(path: Path, archive_size: int, expanded_size: int, member_count: int) -> None:
    ratio_limit = max(limits.MIN_LIMITED_EXPANSION_BYTES, limits.MAX_EXPANSION_RATIO * archive_size)
    if expanded_size > (limit := min(ratio_limit, limits.MAX_ARCHIVE_BYTES)):
        raise InputError(
            f"{path}: the archive expands to at least {expanded_size:,} bytes, above the limit of {limit:,} "
            f"for an archive of {archive_size:,} bytes; extract it and give the directory as the corpus"
        )
    if member_count > limits.MAX_ARCHIVE_MEMBERS:
        raise InputError(f"{path}: the archive exceeds the limit of {limits.MAX_ARCHIVE_MEMBERS:,} members")


def build_damage_error(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: the archive is damaged or truncated: {str(error).partition('\n')[0]}")


def iterate_zip_members(path: Path) -> Iterator[Member]:
    def read_blocks(member: zipfile.ZipInfo) -> Iterator[bytes]:
        try:
            # `zipfile` stops at the declared size, which `check_expansion` has limited.
            with archive.open(member) as stream:
                while block := stream.read(limits.MEBIBYTE):
                    yield block
        except DECODING_ERRORS as error:
            raise MemberError("it is encrypted" if member.flag_bits & 1 else error) from error

    try:
        archive = zipfile.ZipFile(path)
    except DECODING_ERRORS as error:
        raise build_damage_error(path, error) from error
    with archive:
        members = archive.infolist()
        check_expansion(path, path.stat().st_size, sum(member.file_size for member in members), len(members))
        for member in members:
            if not member.filename.endswith(("/", "\\")) and not stat.S_ISLNK(member.external_attr >> 16):
                yield Member(member.filename, member.file_size, read_blocks(member))


def iterate_tar_members(path: Path) -> Iterator[Member]:
    """Yield regular files and hard links to them. Symbolic links and devices are left out."""

    def read_blocks(member: tarfile.TarInfo) -> Iterator[bytes]:
        try:
            stream = archive.extractfile(member)
            while stream and (block := stream.read(limits.MEBIBYTE)):
                yield block
        except DECODING_ERRORS as error:
            raise build_damage_error(path, error) from error

    archive_size, expanded_size = path.stat().st_size, 0
    regular_members: dict[str, tarfile.TarInfo] = {}
    try:
        with tarfile.open(path) as archive:
            for member_count, member in enumerate(archive, 1):
                if member.isreg():
                    regular_members[member.name] = member
                content = regular_members.get(member.linkname, member) if member.islnk() else member
                expanded_size += content.size
                check_expansion(path, archive_size, expanded_size, member_count)
                if content.isreg():
                    yield Member(member.name, content.size, read_blocks(content))
            # `tarfile` ends silently at a damaged header, and a compressed stream ends with its checksum.
            remainder = archive.fileobj.read(limits.MEBIBYTE) if archive.fileobj else b""
            if not remainder or any(remainder[: tarfile.BLOCKSIZE]):
                raise tarfile.ReadError("the end-of-archive marker is missing")
    except DECODING_ERRORS as error:
        raise build_damage_error(path, error) from error
