"""What panels show. Nothing here writes to the file."""

from collections.abc import Container
from dataclasses import dataclass

from bpy.types import Object, Text

from .. import offline
from ..blender import datablocks
from ..copies import plans
from ..errors import Message, PoolError
from ..files import importers
from ..prefab import aspects
from ..prefab.encoding import OFFLINE
from ..prefab.restore_plan import RestorePlan
from ..settings import Settings, Stats
from ..storage import index

KINDS = list(aspects.KINDS)
EXTENSIONS = importers.EXTENSIONS
_UNSEEN = "EMPTY", "ARMATURE", "LATTICE", "CAMERA", "SPEAKER"


@dataclass(frozen=True)
class PoolSummary:
    key: str
    record: Text
    has_prefab: bool
    settings: Settings
    stats: Stats
    in_use: int


def pools() -> dict[str, PoolSummary]:
    """Unlike `Pool.stats`, this looks at no object."""
    found = {}
    for key, p in sorted(index.current().pools().items()):
        figures = p.stats(), p.in_use
        has_prefab = bool(p.record.prefab or p.record.file)
        found[key] = PoolSummary(key, p.record.text, has_prefab, p.settings, *figures)
    return found


def keys_of(prefabs: Container[object]) -> list[str]:
    return [key for key, pool in index.current().pools().items() if pool.record.prefab in prefabs]


def crowds(key: str) -> dict[str, int]:
    """How many members each crowd of a pool has, by its name."""
    records = index.current().require(key).record.crowds()
    return dict(sorted((c.name, c.count()) for c in records if c.object and not c.take))


def clips(key: str) -> list[str]:
    """The names of a pool's clips, as of its last use."""
    pool = index.current().pools().get(key)
    if not pool or not pool.record.prefab:
        return []
    known = pool.record.snapshot(), pool.record.prefab, pool.settings
    plan = pool.plan or RestorePlan(*known, own_clock=False, root_empty=False)
    return plans.clip_names(pool, plan)


def findings() -> list[str]:
    """What the last Check left, or else why records cannot be read."""
    known = index.current()
    return known.findings or [error.message for error in known.unreadable.values()]


def render_warning(key: str) -> str | None:
    """If the camera icon has been used to hide the pool's prefab, which its spawns inherit."""
    pool = index.current().pools().get(key)
    prefab = pool.record.prefab if pool else None
    if pool is None or prefab is None:
        return None
    try:
        shot = pool.plan.snapshot if pool.plan else offline.snapshot_of(prefab)
    except PoolError:
        # Active Object and Check report it.
        return None
    assert shot is not None
    pairs = zip(shot.objects, shot.parts, strict=True)
    drawn = {obj: part for obj, part in pairs if datablocks.exists(obj) and _is_drawn(obj)}
    # Some parts are never meant to render, such as the cutter of a Boolean modifier.
    telling = [prefab] if isinstance(prefab, Object) and prefab in drawn else list(drawn)
    if not telling or "hide_render" in offline.animated_names(telling):
        return None
    if all(drawn[obj].state["visibility"]["hide_render"] for obj in telling):
        message = (
            'Spawns of "{}" do not render. Turn on the camera icon of the prefab, '
            "click Update Instances, and use Hide Prefab instead."
        )
    elif all(obj.hide_render for obj in telling):
        message = (
            'Spawns of "{}" will not render after an update. Turn on the camera icon of the '
            "prefab, and use Hide Prefab instead."
        )
    else:
        return None
    return Message(message, key)


def _is_drawn(obj: Object) -> bool:
    return obj.type not in _UNSEEN or obj.instance_type == "COLLECTION"


def role(obj: Object) -> tuple[str, str] | None:
    """The key of the pool that made `obj`, and "LIVE", "BAKED" or another status."""
    entry = index.current().owner(obj)
    return (entry.pool.key, entry.status.name) if entry else None


@dataclass(frozen=True)
class PrefabStatus:
    prefab: str | None = None
    kind: str = ""
    parts: int = 0
    has_offline_data: bool = False
    changed: bool = False
    error: str | None = None


def examine(obj: Object) -> PrefabStatus:
    """About the prefab that `obj` is a part or an instance of. This scans the scene."""
    entry = index.current().owner(obj)
    prefab = entry.pool.record.prefab if entry else offline.prefab_of(obj)
    if prefab is None:
        return PrefabStatus()
    try:
        shot = offline.snapshot_of(prefab)
        assert shot is not None
        changed = not entry and offline.has_changed(prefab, shot)
    except PoolError as error:
        return PrefabStatus(prefab.name, error=error.message)
    stored = datablocks.has(prefab, OFFLINE)
    return PrefabStatus(prefab.name, shot.kind, len(shot.parts), stored, changed)
