"""SUMO's floating-car data, as XML or CSV."""

from collections.abc import Iterable, Iterator, Sequence
from io import BufferedIOBase
from itertools import chain
from typing import NamedTuple
from xml.parsers import expat

from .columns import Naming
from .source import MAX_LINE, Place, Row, Scoped, Source, in_blocks

_USUAL = {"bearing": ("angle",)}
_KINDS = ("vehicle", "person", "container")
_MAX_DEPTH = 20
_GEOGRAPHIC = 'fcd-output.geo value="true"'


class _Record(NamedTuple):
    line: int
    kind: str
    values: dict[str, str]


def _bare(name: str) -> str:
    return "_".join(name.lower().split())


def is_header(names: Sequence[str]) -> bool:
    """Tell SUMO's CSV, also as `--output.column-header plain` writes it."""
    bare = [_bare(name) for name in names]
    is_plain = bare[:2] == ["time", "id"] and {"x", "y", "angle", "slope"} <= set(bare)
    return is_plain or ("timestep_time" in bare and any(f"{kind}_x" in bare for kind in _KINDS))


def from_rows(place: Place, names: Sequence[str], rows: Iterable[Row], naming: Naming) -> Source:
    """Read CSV. SUMO has one set of columns for all kinds, and its xml2csv a set for each."""
    names = [_bare(name) for name in names]
    keys = [name.partition("_")[2] or name for name in names]
    person = names.index("person_id") if {"person_id", "vehicle_id"} <= set(names) else None

    def records() -> Iterator[_Record]:
        for line, row in rows:
            values = {key: str(cell) for key, cell in zip(keys, row, strict=False) if cell}
            # Only vehicles are on lanes.
            walks = "edge" in values if person is None else row[person]
            yield _Record(line, "person" if walks else "vehicle", values)

    return _source(place, list(dict.fromkeys(keys)), records(), naming)._replace(separator=";")


def from_xml(place: Place, file: BufferedIOBase, naming: Naming) -> Source:
    records = _elements(place, file)
    if (first := next(records, None)) is None:
        raise place.error(1, "it has no vehicle or person. Let the simulation run longer.")
    return _source(place, [*{"type": "", **first.values}], chain([first], records), naming)


def _source(place: Place, names: list[str], records: Iterable[_Record], naming: Naming) -> Source:
    found = place.match(1, names, naming, _USUAL)
    return Source(place, "SUMO", found, in_blocks(_rows(names, records), found))


def _rows(names: list[str], records: Iterable[_Record]) -> Iterator[Row]:
    carrier = None
    for line, kind, values in records:
        cells: dict[str, object] = {"type": kind, **values}
        spot = values.get("time"), values.get("x"), values.get("y")
        if kind == "vehicle":
            carrier = spot
        elif spot == carrier or values.get("vehicle"):
            # A passenger follows its vehicle, and would stand on the bumper.
            continue
        elif "id" in values:
            cells["id"] = Scoped(kind, values["id"])
        yield line, [cells.get(name, "") for name in names]


def _elements(place: Place, file: BufferedIOBase) -> Iterator[_Record]:
    parser, found = expat.ParserCreate(), list[_Record]()
    time, depth, fed = "", 0, 0

    def refuse(*_declaration: object) -> None:
        cause = "it is XML, but not SUMO's floating-car data. Give a file from --fcd-output."
        raise place.error(parser.CurrentLineNumber, cause)

    def on_start(tag: str, values: dict[str, str]) -> None:
        nonlocal time, depth
        depth += 1
        if (depth == 1 and tag != "fcd-export") or depth > _MAX_DEPTH:
            refuse()
        if tag == "timestep":
            time = values.get("time", "")
        elif tag in _KINDS:
            found.append(_Record(parser.CurrentLineNumber, tag, {"time": time, **values}))

    def on_end(_tag: str) -> None:
        nonlocal depth
        depth -= 1

    def on_comment(text: str) -> None:
        if _GEOGRAPHIC in text:
            cause = "it has longitudes and latitudes. Run SUMO without --fcd-output.geo."
            raise place.error(parser.CurrentLineNumber, cause)

    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    parser.StartDoctypeDeclHandler, parser.CommentHandler = refuse, on_comment
    while True:
        data = file.read(2**16)
        try:
            parser.Parse(data, not data)
        except expat.ExpatError as error:
            cause = "the XML is broken or cut short ({}). Write the file again."
            raise place.error(error.lineno, cause, expat.ErrorString(error.code)) from error
        yield from found
        found.clear()
        if not data:
            return
        if (fed := fed + len(data)) - parser.CurrentByteIndex > 2 * MAX_LINE:
            raise place.too_long(parser.CurrentLineNumber)
