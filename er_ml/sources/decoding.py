"""Text files, gzipped or not, as UTF-8."""

import gzip
from io import BytesIO
from pathlib import Path

lazy from bs4 import UnicodeDammit

from er_ml.errors import InputError
from er_ml.sources.limits import MAX_FILE_BYTES, MAX_LINE_BYTES


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """The file's lines, each ending in LF.

    A byte-order mark settles the encoding, then `encoding`, and else it is UTF-8 or Windows-1252.
    """
    # This takes the first encoding that fits. Statistical detectors misread some valid UTF-8.
    encodings = [encoding] if encoding else ["utf-8", "windows-1252"]
    decoded = UnicodeDammit(_content(path), user_encodings=encodings)
    if not decoded.markup:
        raise InputError("is empty")
    text, found = decoded.unicode_markup, decoded.original_encoding
    allowed = [mark] if (mark := decoded.detector.sniffed_encoding) else encodings
    if text is None or decoded.contains_replacement_characters or found not in allowed:
        raise InputError(
            f"is not text in {' or '.join(allowed)}; save it as UTF-8, or set `encoding`"
        )
    if "\0" in text[: text.find("\n")]:
        raise InputError("starts with NUL characters; if it is UTF-16, set `encoding: utf-16-le`")
    content = decoded.markup if found == "utf-8" else text.encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content if content.endswith(b"\n") else content + b"\n"


def _content(path: Path) -> bytes:
    """Read a block at a time, so that input past a limit is refused before it fills the memory."""
    content = BytesIO()
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(MAX_LINE_BYTES):
            if len(block) == MAX_LINE_BYTES and b"\n" not in block and b"\r" not in block:
                raise InputError(f"has a line longer than the limit of {MAX_LINE_BYTES:,} bytes")
            content.write(block)
            if content.tell() > MAX_FILE_BYTES:
                raise InputError(
                    f"is larger than the limit of {MAX_FILE_BYTES:,} bytes; "
                    "split it and name the parts with a pattern, or use Parquet"
                )
    return content.getvalue()
