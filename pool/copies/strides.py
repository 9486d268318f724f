"""The ground speed of each clip of a pool, and where its model looks: measured, or as it is set."""

import math
import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from bpy.types import Scene
from mathutils import Vector

from ..blender import context, transform
from ..errors import PoolError
from ..geometry import footfalls
from ..geometry.footfalls import Stride, Way
from ..prefab import clips
from ..prefab.aspects import animation
from ..prefab.clip_names import actions_of
from ..prefab.clips import Clip, ClipKey, Mode, Playback
from ..prefab.restore_plan import RestorePlan
from ..storage.entries import Entry, PoolState
from . import copying, measuring, plans

_AXES = {"-Y": (0.0, -1.0), "Y": (0.0, 1.0), "X": (1.0, 0.0), "-X": (-1.0, 0.0)}
# Cosines: of two ways that count as one, and of a way that is taken to be an axis of the root.
_ALIKE, _ALIGNED = math.cos(math.radians(30)), math.cos(math.radians(5))
_POSES = 48
_MAX_VERTICES = 20_000
_STANDS = re.compile("idle|stand|survey", re.IGNORECASE)
_WALKS = re.compile("walk", re.IGNORECASE)
_RUNS = re.compile("run|sprint|gallop", re.IGNORECASE)


class _Measured(NamedTuple):
    stride: Stride
    checksum: int
    """Of the keys that the clip had."""


# A pool's plan is made anew when its prefab changes, but not when only keys or vertices do.
_measured: WeakKeyDictionary[RestorePlan, dict[ClipKey, _Measured]] = WeakKeyDictionary()


def forget(pool: PoolState) -> None:
    """Have the clips measured again when they are next needed."""
    _measured.pop(plans.plan_of(pool), None)


def update(pool: PoolState) -> None:
    """Measure the clips again whose keys were edited. That reads them all, too slow for a spawn."""
    known, plan = _measured.get(plans.plan_of(pool), {}), plans.plan_with_clocks(pool)
    edited = [key for key, measured in known.items() if _is_edited(plan, key, measured)]
    for key in edited:
        del known[key]
    if edited:
        _of_all_clips(pool)


def speeds(pool: PoolState) -> dict[str, float | None]:
    """Return each clip's units a second, or None for one that cannot be measured and is not set."""
    update(pool)
    fps, own = _fps(), pool.settings.speeds
    found = _of_all_clips(pool)
    return {name: own.get(name, stride.speed and stride.speed * fps) for name, stride in found}


def forward(pool: PoolState) -> str:
    """Return the axis that is nearest to where a plain spawn looks."""
    return pool.settings.forward or _axis(_measured_way(pool))


def forward_angle(pool: PoolState) -> float:
    """Return the angle from X at which a plain spawn looks, as its prefab may stand askew."""
    measured = None if pool.settings.forward else _measured_way(pool)
    way = Vector((*(measured or _AXES[pool.settings.forward or "-Y"]), 0))
    default = plans.plan_of(pool).default_transform
    axes = (transform.delta_rotation(default) @ transform.rotation_of(default)).to_matrix().col
    nearest = max((sign * axis for axis in axes for sign in (1, -1)), key=way.dot)
    if not measured or way.dot(nearest) >= _ALIGNED:
        way = nearest
    return math.atan2(way.y, way.x)


def likely_gaits(pool: PoolState) -> list[str]:
    """Return the clips that seem to stand, walk and run, or none if no clip moves."""
    known, strides = speeds(pool), dict(_of_all_clips(pool))
    # The shortest name is the plain clip: "Walk" rather than "Walk Carry".
    names = sorted(known, key=len)
    moving = [name for name in names if known[name] and not _is_astray(pool, strides[name])]
    standing = [name for name in names if known[name] == 0]
    named = ([*filter(words.search, moving)][:1] for words in (_WALKS, _RUNS))
    chosen = [name for found in named for name in found] or moving[:1]
    return chosen and ([*filter(_STANDS.search, standing), *standing][:1] + chosen)


def of_gaits(pool: PoolState, keys: Iterable[ClipKey]) -> list[Stride]:
    """Return the stride of each clip with its speed as it is set, or refuse one that has none."""
    keys, plan, found = list(keys), plans.plan_with_clocks(pool), []
    for key, stride in zip(keys, _measure(pool, keys), strict=True):
        clips.require_plain(clips.of(plan, key))
        name = getattr(key, "name", key)
        if (speed := _set_speed(pool, plan, key)) is not None:
            stride = stride._replace(speed=speed / _fps())
        elif stride.speed is None:
            raise PoolError(
                'The speed of the clip "{}" of "{}" cannot be measured, as its feet are never '
                "planted. Give it in the Clips panel, or as speeds to get_pool.",
                *(name, pool.key),
            )
        elif _is_astray(pool, stride):
            raise PoolError(
                'The clip "{}" of "{}" does not walk along {}, where the model looks. '
                "Leave it out of the gaits, or set Forward in the Clips panel or with get_pool.",
                *(name, pool.key, forward(pool)),
            )
        found.append(stride)
    return found


def require_walk_speeds(pool: PoolState) -> None:
    """Ask for the speed of a clip that is named as a walk but cannot be measured."""
    of_gaits(pool, [name for name in sorted(speeds(pool), key=len) if _WALKS.search(name)])


def require_clips(pool: PoolState, names: Iterable[str]) -> None:
    plan = plans.plan_with_clocks(pool)
    for name in names:
        clips.of(plan, name)


def _set_speed(pool: PoolState, plan: RestorePlan, key: ClipKey) -> float | None:
    """Return the speed that is set for a clip, under any of its names."""
    own = pool.settings.speeds
    if key is None or key in own:
        return own.get(key or "")  # type: ignore[arg-type]
    wanted, known = actions_of(plan, key)[0], plans.clip_names(pool, plan)
    return next((own[n] for n in own if n in known and actions_of(plan, n)[0] == wanted), None)


def _axis(way: Way | None) -> str:
    return max(_AXES, key=lambda name: _cosine(_AXES[name], way)) if way else "-Y"


def _cosine(first: Way, second: Way) -> float:
    return first[0] * second[0] + first[1] * second[1]


def _is_astray(pool: PoolState, stride: Stride) -> bool:
    if not stride.speed or pool.settings.forward:
        return False
    return _cosine(stride.direction, _measured_way(pool) or _AXES["-Y"]) < _ALIKE


def _measured_way(pool: PoolState) -> Way | None:
    return _commonest_way(stride for _name, stride in _of_all_clips(pool))


def _commonest_way(strides: Iterable[Stride]) -> Way | None:
    """Return the way of most clips. Of equally many the faster win, as backing is slow."""
    moving = sorted((s for s in strides if s.speed), key=lambda s: -round(s.speed or 0, 4))
    ways = [stride.direction for stride in moving]
    groups = ([other for other in ways if _cosine(way, other) >= _ALIKE] for way in ways)
    if not (most := max(groups, key=len, default=None)):
        return None
    return max(most, key=lambda way: sum(_cosine(way, other) for other in most))


def _of_all_clips(pool: PoolState) -> list[tuple[str, Stride]]:
    """Return each clip's name and stride, and note them in the record for the panel."""
    names = plans.clip_names(pool, plans.plan_with_clocks(pool))
    is_new = not _measured.get(plans.plan_of(pool), {}).keys() >= set(names)
    found = _measure(pool, list(names))
    if is_new or pool.record.measured_forward is None:
        factor = pool.record.factor or 1
        plain = [stride.speed and stride.speed / factor for stride in found]
        pool.record.measured_speeds = dict(zip(names, plain, strict=True))
        pool.record.measured_forward = _axis(_commonest_way(found))
    return list(zip(names, found, strict=True))


def _measure(pool: PoolState, keys: list[ClipKey]) -> list[Stride]:
    measuring.remeasure(pool)
    known = _measured.setdefault(plans.plan_for_copying(pool), {})
    if missing := [key for key in keys if key not in known]:
        plan = plans.plan_to_play(pool)
        with measuring.trial_spawn(pool, plan) as entry:
            for key in missing:
                known[key] = _Measured(_walk(entry, plan, key), _checksum(clips.of(plan, key)))
    return [known[key].stride for key in keys]


def _is_edited(plan: RestorePlan, key: ClipKey, measured: _Measured) -> bool:
    try:
        return measured.checksum != _checksum(clips.of(plan, key))
    except (PoolError, ReferenceError):
        # The clip was renamed or deleted.
        return True


def _checksum(clip: Clip) -> int:
    found = 0
    for value, _start in clip.values.values():
        for curve in animation.curves(value):
            points = np.empty(2 * len(curve.keyframe_points), np.float32)
            curve.keyframe_points.foreach_get("co", points)
            found = zlib.crc32(points.tobytes(), found + curve.mute)
    return found


def _walk(entry: Entry, plan: RestorePlan, key: ClipKey) -> Stride:
    clip = clips.of(plan, key)
    if clip.complex_nla or not clip.duration:
        return Stride(None if clip.complex_nla else 0)
    copying.restore(entry, plan, None, Playback(key, 0, Mode.ONCE))
    poses = list(_poses(context.scene(), clip))
    if len(set(map(len, poses))) > 1 or not len(poses[0]):
        return Stride(None)
    return footfalls.stride_of(np.array(poses), clip.duration)


def _poses(scene: Scene, clip: Clip) -> Iterable[np.ndarray]:
    for time in np.linspace(0, clip.duration, _POSES + 1).tolist():
        scene.frame_set(int(time), subframe=time % 1)
        points = measuring.points_of(bpy.context.evaluated_depsgraph_get())
        yield points[:: 1 + len(points) // _MAX_VERTICES]


def _fps() -> float:
    render = context.scene().render
    return float(render.fps / render.fps_base)
