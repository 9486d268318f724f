"""What the tracks of a table play, and which way they look."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from ...blender import transform
from ...copies import plans, strides
from ...errors import Message, PoolError
from ...geometry.rows import Floats, Ints
from ...geometry.runs import firsts_of
from ...prefab import clips
from ...prefab.clips import ClipKey, Mode
from ...storage.cues import NO_PHASE, Cues, Played
from ...storage.entries import PoolState
from ...storage.lives import LifeVariant, Lives, joined
from .. import recording, walkers
from ..walkers import Walk
from . import cells, columns
from .casting import Cast
from .reading import Reading

# The mean cosine between an angle and the way that is gone: above this it is that way,
_ALONG = 0.9
# and below this a model that is turned by it goes sideways or backwards.
_ASTRAY = 0.5


class Role(NamedTuple):
    """A pool, and how its lives walk."""

    pool: PoolState
    walk: Walk


def roles(found: Reading, cast: Cast, pools: Sequence[PoolState]) -> list[Role]:
    """Give the gaits to the pools that have such clips, as cars share a table with people."""
    walk = cast.walk
    if cast.finds_face and not walk.gaits:
        return [Role(pool, _likely_walk(found, cast, pool)) for pool in pools]
    can_walk = [any(_has_clip(pool, key) for key in walk.gaits) for pool in pools]
    if not any(can_walk):
        return [Role(pool, walk) for pool in pools]
    rolling = replace(walk, gaits=(), face=_faces(found, walk))
    return [Role(pool, walk if can else rolling) for pool, can in zip(pools, can_walk, strict=True)]


def _has_clip(pool: PoolState, key: ClipKey) -> bool:
    try:
        recording.require_playable([LifeVariant(pool.key, key)])
    except PoolError:
        return False
    return True


def _faces(found: Reading, walk: Walk) -> bool | None:
    """Return `face` for a model that should look ahead, unless the table or the user says more."""
    return True if walk.face is None and found.angle_column() is None else walk.face


def _likely_walk(found: Reading, cast: Cast, pool: PoolState) -> Walk:
    """Leave a model as it is unless it is known where it looks, and play clips that are named."""
    gaits = tuple(strides.likely_gaits(pool))
    if not gaits and not pool.settings.forward:
        return cast.walk
    has_clips = cast.action is not None or len(found.table.words.get("action", ())) > 1
    gaits = gaits if cast.finds_gaits and not has_clips else ()
    return replace(cast.walk, gaits=gaits, face=_faces(found, cast.walk))


def styles_and_cues(
    found: Reading, cast: Cast, roles: Sequence[Role], role_of: Ints
) -> tuple[list[LifeVariant], Ints, Cues]:
    """Return the styles, that of each track, and the cues for its later actions."""
    tracks = found.tracks
    has_gaits = np.array([bool(role.walk.gaits) for role in roles])[role_of]
    names, rows, numbers = _actions(found, has_gaits)
    life = np.searchsorted(tracks.firsts, rows, "right") - 1
    pairs, firsts, pair_of = np.unique(role_of[life] * len(names) + numbers, True, True)
    styles, played = list[LifeVariant](), list[Played]()
    for pair, row in zip(pairs.tolist(), tracks.rows[rows[firsts]].tolist(), strict=True):
        (pool, walk), name = roles[pair // len(names)], names[pair % len(names)]
        key = _clip(found, pool, name, row) if name else cast.action
        styles.append(LifeVariant(pool.key, key))
        # An action that is one of the gaits keeps its feet planted too.
        played.append(((key,) if key in walk.gaits else key) if name else walk.gaits)
    recording.require_playable(styles)

    is_first = rows == tracks.firsts[life]
    frames = found.sample.frames_of(rows, life)
    is_cue = np.where(is_first, has_gaits[life] & (numbers > 0), True)
    is_cue &= frames < (found.sample.first + found.sample.frames)[life]
    used, clip_of = np.unique(pair_of[is_cue], return_inverse=True)
    played = [played[pair] for pair in used.tolist()]
    is_gait = np.array([isinstance(each, tuple) for each in played], bool)[clip_of]
    modes = np.where(is_gait | cast.loop, Mode.LOOP, Mode.ONCE)
    phases = np.where(is_gait, NO_PHASE, 0)
    cues = Cues.of(played, life[is_cue], frames[is_cue], clip_of, phases, modes)
    numbered: dict[LifeVariant, int] = {}
    style_of = [numbered.setdefault(styles[n], len(numbered)) for n in pair_of[is_first].tolist()]
    return list(numbered), np.array(style_of), cues


def _actions(found: Reading, has_gaits: NDArray[np.bool_]) -> tuple[list[str | None], Ints, Ints]:
    """Return the actions, the rows of the tracks on which one begins, and its number on each.

    A blank is the gaits. Without gaits it is the action before it, or at first the one to come.
    """
    tracks = found.tracks
    if "action" not in found.table.words:
        return [None], tracks.firsts, np.zeros(len(has_gaits), int)
    names, given = found.meanings("action", str.casefold)
    numbers = np.where(np.repeat(has_gaits, tracks.counts), given, given[tracks.filled(given > 0)])
    rows = np.union1d(tracks.firsts, np.flatnonzero(np.diff(numbers)) + 1)
    return names, rows, numbers[rows]


def _clip(found: Reading, pool: PoolState, name: str, row: int) -> str:
    """Return the clip of a pool that an action names in any case, or refuse that row."""
    known = plans.clip_names(pool, plan := plans.plan_with_clocks(pool))
    key = cells.in_any_case(cells.in_any_case(name, found.table.words["action"]), known)
    try:
        clips.require_plain(clips.of(plan, key))
    except PoolError as error:
        raise found.table.error(row, error.message) from error
    return key


def turned(lives: Lives, found: Reading, roles: Sequence[Role], role_of: Ints) -> Lives:
    """Return the lives turned about Z by the table's angles, with the tilt that stands them up."""
    if (name := found.angle_column()) is None:
        return lives
    angles, counts = found.angles(name), lives.sample_counts
    if name == "heading":
        name = _kind_of_heading(found, lives, angles, roles, role_of)
    if name != "heading":
        return walkers.turned(lives, angles if name == "yaw" else np.pi / 2 - angles)
    defaults = [plans.plan_of(role.pool).default_transform for role in roles]
    own = np.array([(*transform.rotation_of(d).to_euler()[:], np.nan) for d in defaults])
    if any((transform.delta_rotation(d) @ Vector((0, 0, 1))).z < 1 - 1e-6 for d in defaults):
        # Under a delta rotation that stands it up, the root's own Z is not the world's.
        noses = [strides.forward_angle(role.pool) for role in roles]
        return walkers.turned(lives, angles + np.repeat((noses - own[:, 2])[role_of], counts))
    rotation = np.repeat(own.astype(np.float32)[role_of], counts, axis=0)
    rotation[:, 2] = angles
    rotation[np.isnan(angles)] = np.nan
    return replace(lives, rotation=rotation)


def _kind_of_heading(
    found: Reading, lives: Lives, angles: Floats, roles: Sequence[Role], role_of: Ints
) -> str:
    """Return "yaw" or "bearing" for a heading that is plainly one, as most data sets have it.

    That takes a model whose front is known, and which would else go sideways or backwards.
    """
    offsets = np.array([_known_front(role) for role in roles])
    is_named = any(columns.split(name or "")[0] == "heading" for name in found.options.columns)
    if is_named or np.isnan(offsets).all():
        return "heading"
    counts = lives.sample_counts
    fronts = angles + np.repeat(offsets[role_of], counts)
    x, y = (np.gradient(lives.location[:, axis]) for axis in (0, 1))
    is_counted = ~np.isnan(fronts)
    is_counted[firsts_of(counts)] = is_counted[np.cumsum(counts) - 1] = False
    x, y, fronts, angles = (values[is_counted] for values in (x, y, fronts, angles))
    distance = np.hypot(x, y).sum()

    def gone_along(ways: Floats) -> float:
        return float(x @ np.cos(ways) + y @ np.sin(ways))

    if gone_along(fronts) >= _ASTRAY * distance:
        return "heading"
    for kind, ways in (("yaw", angles), ("bearing", np.pi / 2 - angles)):
        if gone_along(ways) > _ALONG * distance:
            message = (
                '"{}": its heading points where the ids go, so it was read as a {}. '
                "Name it in the option columns to choose."
            )
            found.notes.append(Message(message, found.table.source.place.name, kind))
            return kind
    return "heading"


def _known_front(role: Role) -> float:
    """Return the angle from X at which a heading of 0 has a model look, or NaN if that is open."""
    pool, walk = role
    if walk.face or not (walk.gaits or pool.settings.forward):
        return np.nan
    turn = transform.rotation_of(plans.plan_of(pool).default_transform).to_euler().z
    return float(strides.forward_angle(pool) - turn)


def walking(lives: Lives, roles: Sequence[Role], role_of: Ints) -> Lives:
    """Return the lives with the walk of each one's role applied."""
    walks = list(dict.fromkeys(role.walk for role in roles))
    if len(walks) == 1:
        return walks[0].apply(lives)
    walk_of = np.array([walks.index(role.walk) for role in roles])[role_of]
    groups = [np.flatnonzero(walk_of == number) for number in range(len(walks))]
    pieces = [walk.apply(lives.chosen(own)) for walk, own in zip(walks, groups, strict=True)]
    return joined(pieces).chosen(np.argsort(np.concatenate(groups)))
