"""What pools, takes and loaded files keep in the `.blend`.

Each is the custom properties of a hidden text data-block, which points at the objects. Nothing
points back, so duplicating or appending an object never makes it a member of anything.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Text

from ..blender import compat, datablocks
from ..blender.datablocks import PREFIX
from ..prefab.encoding import FORMAT

POOL = f"{PREFIX}_pool"
TAKE = f"{PREFIX}_take"
FILE = f"{PREFIX}_file"

# A group finds a key by walking its list, so a long table is split into pages.
_PAGE_SIZE = 100


def create(role: str, name: str, fields: dict[str, Any]) -> Text:
    # The leading dot hides it from Blender's lists.
    text = bpy.data.texts.new(f".{role} {name}")
    text.use_fake_user = True
    text.write("Prefab Pool keeps its data in the custom properties of this text.\n")
    text[role] = {"format": FORMAT, **fields}
    return text


def find(role: str) -> list[Text]:
    found = [text for text in bpy.data.texts if datablocks.has(text, role) and text.library is None]
    for text in found:
        compat.drop_twin(text, role)
    return found


def row(table: Any, number: int) -> Any:
    return table[str(number // _PAGE_SIZE)][str(number)]


def add_row(table: Any, number: int, fields: Any) -> None:
    page = str(number // _PAGE_SIZE)
    if page not in table:
        table[page] = {}
    table[page][str(number)] = fields


def remove_row(table: Any, number: int) -> None:
    page = str(number // _PAGE_SIZE)
    del table[page][str(number)]
    if not table[page]:
        del table[page]


def rows(table: Any) -> Iterator[tuple[int, Any]]:
    for name, page in table.items():
        for key, fields in page.items():
            if str(int(key)) != key or str(int(key) // _PAGE_SIZE) != name:
                raise ValueError(f"row {key} is on the wrong page")
            yield int(key), fields


def names_in(text: Text) -> dict[Any, str]:
    """The objects and collections of a loaded file, with the names that they have there."""
    fields: Any = text[FILE]
    pairs = zip(fields["named"].values(), fields["names"].values(), strict=True)
    return {item: name for item, name in pairs if item is not None}
