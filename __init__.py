"""Prefab Pool reuses object hierarchies instead of creating and deleting them.

The names in `__all__` are the API. It works without `register()`, which adds the interface.
"""

import atexit as _atexit

# First, because outside Blender it is what provides mathutils.
import bpy as _bpy

from .pool.audit import Finding, audit
from .pool.crowds.crowd import Crowd
from .pool.dataset.episodes import Episode, episode
from .pool.editor.sample import sample_prefab
from .pool.errors import CannotRestoreError, PoolError, StaleInstanceError
from .pool.exports.run import export
from .pool.lifecycle import handlers as _handlers
from .pool.lifecycle.instance import Instance, find_instance, recycle
from .pool.lifecycle.requests import Request
from .pool.offline import (
    OfflineData,
    find_offline_data,
    generate_offline_data,
    remove_offline_data,
    restore,
)
from .pool.pools import (
    Pool,
    all_pools,
    batch,
    clear,
    clear_all,
    get_pool,
    park,
    set_budget,
    spawn,
    spawn_async,
    tick,
)
from .pool.prefab.aspects import register_aspect, unregister_aspect
from .pool.prefab.aspects.base import Aspect
from .pool.settings import Settings, Stats
from .pool.timeline.takes import Take, all_takes

__all__ = [
    "Aspect",
    "CannotRestoreError",
    "Crowd",
    "Episode",
    "Finding",
    "Instance",
    "OfflineData",
    "Pool",
    "PoolError",
    "Request",
    "Settings",
    "StaleInstanceError",
    "Stats",
    "Take",
    "all_pools",
    "all_takes",
    "audit",
    "batch",
    "clear",
    "clear_all",
    "episode",
    "export",
    "find_instance",
    "find_offline_data",
    "generate_offline_data",
    "get_pool",
    "park",
    "recycle",
    "register",
    "register_aspect",
    "remove_offline_data",
    "restore",
    "sample_prefab",
    "set_budget",
    "spawn",
    "spawn_async",
    "tick",
    "unregister",
    "unregister_aspect",
]

_registered = False


def register() -> None:
    """Add the operators, panels, menus and the command line."""
    global _registered
    from . import operators, ui

    if not _registered:
        operators.register()
        ui.register()
        _registered = True
        # Some builds of the bpy module crash at exit while a class is registered.
        if not _bpy.app.binary_path:
            _atexit.register(unregister)


def unregister() -> None:
    """Remove the interface, the handlers and all hooks. Pools and delays stay in the file."""
    global _registered
    from . import operators, ui

    if _registered:
        _atexit.unregister(unregister)
        ui.unregister()
        operators.unregister()
        _registered = False
    _handlers.shut_down()
