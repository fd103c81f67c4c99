"""Files on disk, gzipped or in a zip, as bytes and as text."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from folkwalk.data.raw import option
from folkwalk.data.readers import limits
from folkwalk.errors import FolkwalkError

SQLITE_START = b"SQLite format 3\0"
_UNPACK_IT = "If the file is sound, unpack it first."
_DAMAGE = (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile, NotImplementedError)


@dataclass(frozen=True)
class File:
    """One file, not yet read."""

    name: str  # its path within its folder or zip
    label: str  # what messages call it
    load: Callable[[], bytes]
    allowance: int  # the most bytes that it may unpack to
    presets: Mapping[str, Any] | None = None  # the options for a file of a public set

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def _plain_name(self) -> PurePosixPath:
        path = PurePosixPath(self.name)
        return path.with_suffix("") if path.suffix.lower() == ".gz" else path

    @property
    def stem(self) -> str:
        return self._plain_name.stem

    @property
    def suffix(self) -> str:
        return self._plain_name.suffix.lower()

    def content(self) -> bytes:
        """The bytes, unpacked if they are gzipped."""
        with opening(self.label):
            raw = self.load()
            if not raw.startswith(b"\x1f\x8b"):
                return raw
            return _unpack(gzip.GzipFile(fileobj=io.BytesIO(raw)), self.label, self.allowance)


@contextmanager
def opening(label: str) -> Iterator[None]:
    """Turn a file's failure to open or unpack into a message."""
    try:
        yield
    except _DAMAGE as error:
        raise FolkwalkError(f"{label} is damaged ({error}). Copy or export it again.") from error
    except OSError as error:
        reason = error.strerror or error
        raise FolkwalkError(f"Cannot read {label}: {reason}. Check the path.") from error


def disk_file(path: Path) -> File:
    with opening(str(path)):
        size = path.stat().st_size

    def load() -> bytes:
        limits.check(str(path), size, limits.FILE_BYTES, "bytes in a file", "Split it.")
        if path.is_file():
            return path.read_bytes()
        with path.open("rb") as pipe:
            return _unpack(pipe, str(path), limits.FILE_BYTES)

    return File(path.name, str(path), load, limits.unpacking_allowance(size))


def zip_files(file: File, content: bytes) -> list[File]:
    """The files in a zip. They stay in memory, so a name such as ../x can do no harm."""
    with opening(file.label):
        archive = zipfile.ZipFile(io.BytesIO(content))
    members = [member for member in archive.infolist() if not member.is_dir()]
    limits.check(file.label, len(members), limits.FILES, "files", "Join them into fewer.")
    stated_size = sum(member.file_size for member in members)
    limits.check(file.label, stated_size, file.allowance, "bytes unpacked", _UNPACK_IT)

    def load(member: zipfile.ZipInfo) -> bytes:
        # Other methods unpack a whole block at once, however large it turns out.
        plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.flag_bits & 1 or not plain:
            raise FolkwalkError(
                f"{file.label} has a password or an unusual compression. Unpack it first."
            )
        with archive.open(member) as stream:
            return _unpack(stream, file.label, member.file_size)

    return [
        File(
            member.filename.replace("\\", "/"),
            f"{file.label}/{member.filename}",
            partial(load, member),
            limits.unpacking_allowance(member.compress_size, among=len(members)),
        )
        for member in sorted(members, key=lambda member: member.filename)
    ]


def _unpack(stream: IO[bytes] | gzip.GzipFile, label: str, allowance: int) -> bytes:
    unpacked = io.BytesIO()
    while chunk := stream.read(8 * limits.MEGABYTE):
        unpacked.write(chunk)
        limits.check(label, unpacked.tell(), allowance, "bytes unpacked", _UNPACK_IT)
    return unpacked.getvalue()


def empty_file(label: str) -> FolkwalkError:
    return FolkwalkError(f"{label} is empty. Export it again.")


def decode(content: bytes, label: str, encoding: str | None, *, html: bool = False) -> str:
    """The text, with every character as it was meant, or an error that names the line."""
    if not content.lstrip(b"\xef\xbb\xbf\xff\xfe"):  # nothing, or only a byte-order mark
        raise empty_file(label)
    if encoding is None:
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")
    from bs4.dammit import EncodingDetector, UnicodeDammit  # slow to import

    try:
        if encoding is None:
            declared = html and EncodingDetector.find_declared_encoding(content, is_html=True)
            usual = ["utf-8", declared or "cp1252"]
            found = UnicodeDammit(content, user_encodings=usual)
            encoding = found.detector.sniffed_encoding or "utf-8"
            exact = not found.contains_replacement_characters
            legacy = encoding == "utf-8" and found.original_encoding == usual[1]
            if exact and (found.original_encoding == encoding or (legacy and not _mixed(content))):
                return found.unicode_markup or ""
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise FolkwalkError(
            f"{label}, line {line}: these bytes are not {encoding} text. "
            f"Correct the line, or give the file's {option('encoding')}."
        ) from error
    except (LookupError, UnicodeError) as error:
        raise FolkwalkError(f"{option('encoding')} is {encoding!r}, which is unknown.") from error


def with_line_feeds(text: str) -> str:
    """Whichever way its lines ended."""
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _mixed(content: bytes) -> bool:
    """Whether it is UTF-8 with some bad bytes. In other encodings, few bytes pair up as UTF-8."""
    text = content.decode(errors="ignore")
    sound = len(text.encode())
    return 4 * (sound - len(text)) >= len(content) - sound
