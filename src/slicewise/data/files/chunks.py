"""A text file of any size, compressed or not, as UTF-8 chunks that end where a row ends."""

import codecs
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import chardet
from xopen import xopen

from slicewise.data.names import listing
from slicewise.errors import InputError, LimitError

HEAD_BYTES = 2**18
CHUNK_BYTES = 2**21
LONGEST_ROW_BYTES = 2**26
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_HEAD_LINES = 16
_MOST_LINES_IN_A_CELL = 1_000


def _zip_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        # World Bank downloads and macOS put files about the table beside it.
        about = ("Metadata_", "__MACOSX")
        names = [n for n in archive.namelist() if not n.startswith(about) and not n.endswith("/")]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {listing(names) or 'no file'}. Unpack it first.")
        return archive.open(names[0])


def _opened(path: Path) -> Any:
    return _zip_member(path) if path.suffix.lower() == ".zip" else xopen(path, "rb", threads=0)


def encoding_of(path: Path) -> str:
    head = next(_blocks(path, CHUNK_BYTES, CHUNK_BYTES), b"")
    name = chardet.detect(head, max_bytes=CHUNK_BYTES)["encoding"]
    if name is None:
        raise InputError(
            f"{path.name} is not plain text. Name a workbook .xlsx, a Parquet file .parquet and a "
            "Stata file .dta, or give the text's --encoding."
        )
    return "utf-8" if name == "ascii" else codecs.lookup(name).name


def chunks(path: Path, encoding: str, width: int = 1) -> Iterator[bytes]:
    """The file's text. The first chunk is its head, and the last holds all of any footer."""
    # Each column of each chunk has a fixed cost, so a wide file has longer chunks.
    size = min(CHUNK_BYTES * (1 + width // 1000), LONGEST_ROW_BYTES)
    blocks = _as_utf8(_blocks(path, HEAD_BYTES, size), encoding, path)
    block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    old_mac = b"\r" in block and b"\n" not in block
    carried = b""
    for following in chain(blocks, [b""]):
        block = block.replace(b"\r", b"\n") if old_mac else block
        if len(following) < HEAD_BYTES // 16:
            # A footer must not be torn from the rows above it.
            block += following
            continue
        end = _last_row_end(carried, block)
        if end:
            yield b"".join([carried, memoryview(block)[:end]])
        carried = block[end:] if end else carried + block
        if len(carried) > LONGEST_ROW_BYTES:
            raise LimitError(f"{path.name} has a line of over {LONGEST_ROW_BYTES >> 20} MB.")
        block = following
    yield carried + (block.replace(b"\r", b"\n") if old_mac else block)


def _blocks(path: Path, size: int, later_size: int) -> Iterator[bytes]:
    try:
        with _opened(path) as stream:
            block = stream.read(size)
            # A header needs some rows below it, however long they are.
            while _lacks_rows(block) and (more := stream.read(len(block))):
                block += more
            while block:
                yield block
                block = stream.read(later_size)
    except PermissionError:
        raise InputError(f"Cannot read {path}: permission denied.") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library that unpacks has errors of its own.
        raise InputError(f"{path.name} is damaged or cut off: {error}") from None


def _lacks_rows(head: bytes) -> bool:
    return len(head) < LONGEST_ROW_BYTES and max(map(head.count, b"\r\n")) < _HEAD_LINES


def _as_utf8(blocks: Iterator[bytes], encoding: str, path: Path) -> Iterator[bytes]:
    if codecs.lookup(encoding).name.startswith("utf-8"):
        yield from blocks
        return
    try:
        yield from map(str.encode, codecs.iterdecode(blocks, encoding))
    except UnicodeError as error:
        raise InputError(f"{path.name} is not {encoding} ({error}). Give --encoding.") from None


def _last_row_end(carried: bytes, block: bytes) -> int:
    """Just past the block's last line end outside quotes; 0 if it has no line end."""
    last = end = block.rfind(b"\n") + 1
    if b'"' not in block and b'"' not in carried:
        return last
    quotes = carried.count(b'"') + block.count(b'"', 0, end)
    for _ in range(_MOST_LINES_IN_A_CELL):
        if quotes % 2 == 0:
            return end
        earlier = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes, end = quotes - block.count(b'"', earlier, end), earlier
    # An odd quote this far back is an inch sign, not the start of a cell.
    return last
