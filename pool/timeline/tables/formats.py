"""Which reader a table needs. A file is known by how it begins, whatever it is called."""

import codecs
import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...errors import PoolError
from . import jupedsim, memory, sumo, text
from .columns import Naming
from .source import Place, Source

MAX_UNPACKED = 2_000_000_000


@contextmanager
def opened(table: Path | memory.Named, naming: Naming) -> Iterator[Source]:
    """Yield a table whose blocks can be read once, inside the `with`."""
    if not isinstance(table, Path):
        yield memory.read(table, naming)
        return
    try:
        with ExitStack() as stack:
            yield _open(table, naming, stack)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        message = '"{}" is damaged or cut short ({}). Compress it again.'
        raise PoolError(message, table.name, error) from error
    except OSError as error:
        message = '"{}" cannot be read ({}). Check the path.'
        raise PoolError(message, table, error.strerror) from error


def _open(path: Path, naming: Naming, stack: ExitStack) -> Source:
    file: io.BufferedReader | gzip.GzipFile = stack.enter_context(path.open("rb"))
    if is_packed := file.peek(2).startswith(b"\x1f\x8b"):
        file = stack.enter_context(gzip.GzipFile(fileobj=file))
    head = file.peek(100)
    if head.startswith(b"SQLite format 3\0"):
        place = Place(path.name, has_lines=False)
        path = _unpacked(place, file, stack) if is_packed else path
        return stack.enter_context(jupedsim.opened(place, path, naming))
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"<?xml", b"<!", b"<fcd")):
        return sumo.from_xml(Place(path.name), file, naming)
    lines = io.TextIOWrapper(file, "utf-8-sig", errors="backslashreplace")
    return text.read(Place(path.name), stack.enter_context(lines), naming)


def _unpacked(place: Place, file: io.BufferedIOBase, stack: ExitStack) -> Path:
    """Write a compressed database to a temporary file, as SQLite reads no stream."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "unpacked")
    with path.open("wb") as copy:
        while data := file.read(2**20):
            if copy.tell() > MAX_UNPACKED:
                message = '"{}" unpacks to more than the limit of {} bytes. Unpack it first.'
                raise PoolError(message, place.name, f"{MAX_UNPACKED:,}")
            copy.write(data)
    return path
