"""What hides each part of a prefab: where it is, or where it was before it left its scene."""

from collections.abc import Sequence

from bpy.types import Object

from ..blender import concealment
from ..blender.concealment import Mark
from ..blender.hierarchy import Prefab
from . import index
from .file_record import FileRecord
from .pool_record import PoolRecord
from .shelf_record import ShelfRecord


def marks(prefab: Prefab, parts: Sequence[Object], record: PoolRecord | None = None) -> list[Mark]:
    """`record` is that of the prefab's pool, which is looked for if it is not given."""
    if record is None:
        records = (pool.record for pool in index.current().pools().values())
        record = next((item for item in records if item.prefab == prefab), None)
    if record and record.file:
        stage = FileRecord(record.file).stage
        if stage and record.name is None:
            return concealment.as_opened(parts, stage)
        return concealment.within(prefab, parts, stage)
    found = concealment.within(prefab, parts, concealment.stage_around(prefab, parts))
    shelved = {k: v for shelf in ShelfRecord.holding(prefab) for k, v in shelf.stage.items()}
    return [shelved.get(part, mark) for part, mark in zip(parts, found, strict=True)]
