"""Prefab Pool reuses object hierarchies instead of creating and deleting them.

The names here are the API, which works without `register()`. That adds the interface.
"""

import bpy  # noqa: F401 (outside Blender, this is what provides mathutils)

from .pool.aspects import register_aspect, unregister_aspect
from .pool.aspects.base import Aspect
from .pool.audit import audit
from .pool.episodes import episode
from .pool.errors import CannotRestoreError, PoolError, StaleInstanceError
from .pool.expiry import tick
from .pool.instance import Instance
from .pool.offline import find_offline_data, generate_offline_data, remove_offline_data, restore
from .pool.pools import (
    Pool,
    all_pools,
    batch,
    clear,
    clear_all,
    find_instance,
    get_pool,
    park,
    spawn,
    spawn_async,
)
from .pool.recycling import recycle
