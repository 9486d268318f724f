"""The Size of a pool, as the panel shows and sets it."""

import numpy as np
from bpy.types import Object

from .. import pools
from ..blender import datablocks, hierarchy
from ..storage import index

_DRAWN = "MESH", "CURVE", "CURVES", "SURFACE", "FONT", "META", "POINTCLOUD"


def of(key: str) -> float:
    """Return a pool's size, or else about how long its prefab is. This writes nothing."""
    pool = index.current().require(key)
    if pool.settings.size:
        return pool.settings.size
    parts = (part for part in datablocks.existing(pool.record.members) if isinstance(part, Object))
    corners = [
        np.array(part.bound_box) @ np.array(matrix.to_3x3()).T + matrix.translation[:]
        for part in parts
        if part.type in _DRAWN and not part.hide_render and part != pool.record.body
        for matrix in [hierarchy.world_matrix(part)]
    ]
    return float(np.ptp(np.concatenate(corners), axis=0).max()) if corners else 0.0


def change(key: str, size: float) -> None:
    """Resize a pool with its instances and members. Zero is the prefab's own size."""
    pools.get_pool(key, size=size or None).update_instances()
