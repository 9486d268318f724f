"""Noticing that the materials of a mesh were changed while instances shared it.

No recycle can put those back: the mesh is the prefab's, and the change may have been meant for it.
"""

from bpy.types import ID

from ..prefab.restore_plan import RestorePlan
from ..storage.entries import PoolState, Status


def watch(pool: PoolState, plan: RestorePlan) -> None:
    """Note the materials before the first life. Without instances, the prefab may change freely."""
    if pool.entries[Status.LIVE] or pool.record.shared_materials:
        return
    owned = {source.block for source in plan.data}
    used = dict.fromkeys(part.state["data"] for part in plan.snapshot.parts)
    shared = [data for data in used if data not in owned and hasattr(data, "materials")]
    if shared:
        pool.record.shared_materials = {data: _materials(data) for data in shared}


def end_watch(pool: PoolState) -> None:
    """Drop the note after the last life, unless `audit` has something to tell from it."""
    if not pool.entries[Status.LIVE] and not changed(pool):
        del pool.record.shared_materials


def changed(pool: PoolState) -> list[ID]:
    noted = pool.record.shared_materials
    return [data for data, materials in noted.items() if _materials(data) != materials]


def accept(pool: PoolState) -> None:
    noted = pool.record.shared_materials
    pool.record.shared_materials = {data: _materials(data) for data in noted}
    end_watch(pool)


def accept_for(pool: PoolState, changed: list[ID]) -> None:
    """For a change that was made to the prefab, and leaves others to be reported."""
    noted = pool.record.shared_materials
    if own := {data: _materials(data) for data in changed if data in noted}:
        pool.record.shared_materials = noted | own


def _materials(data: ID) -> list[ID | None]:
    return list(getattr(data, "materials", ()))
