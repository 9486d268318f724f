"""The arguments of a take's spawns, checked and turned into lives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Scene
from mathutils import Euler, Quaternion
from numpy.typing import ArrayLike

from .. import validate
from ..blender import transform
from ..blender.transform import Placement
from ..copies import plans
from ..crowds.members import MAX_MEMBERS
from ..errors import PoolError
from ..geometry.rows import Floats, Ints, integers
from ..lifecycle import batch, handlers
from ..lifecycle.options import require_text
from ..lifecycle.spawns import Spawns
from ..pools import Pool
from ..prefab import clips
from ..prefab.clips import Mode
from ..storage import index
from ..storage.lives import LIFE_COLUMNS, LifeVariant, Lives

MAX_SAMPLES = 20_000_000
# A life takes the memory of three placements, and a bake has not enough for the most of both.
_LIFE_SIZE, _MAX_SIZE = 3, 22_000_000


def key_of(pool: Pool | str) -> str:
    """Return the key of a pool that exists."""
    return (pool._state if isinstance(pool, Pool) else handlers.open_file().require(pool)).key


def fps_of(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def gravity_of(scene: Scene) -> tuple[float, ...]:
    return scene.gravity[:] if scene.use_gravity else (0, 0, 0)


def require_few(lives: int, samples: int) -> None:
    if lives > MAX_MEMBERS:
        message = "That is {} lives, above the limit of {} in a take. Split it into several takes."
        raise PoolError(message, f"{lives:,}", f"{MAX_MEMBERS:,}")
    if samples > MAX_SAMPLES:
        raise PoolError(
            "That is {} placements, one for each frame of each life, above the limit of {} "
            "in a take. Shorten the lives, or split it into several takes.",
            *(f"{samples:,}", f"{MAX_SAMPLES:,}"),
        )
    if lives * _LIFE_SIZE + samples > _MAX_SIZE:
        raise PoolError(
            "That is {} lives with {} placements, which together are above the limit of a take. "
            "Split it into several takes.",
            *(f"{lives:,}", f"{samples:,}"),
        )


def require_playable(styles: list[LifeVariant]) -> None:
    """Refuse a clip or a text that a pool cannot show, as no life can be taken out of a take."""
    needs = {(style.pool, style.clip, style.text is not None): None for style in styles}
    for key, clip, has_text in needs:
        if clip is not None or has_text:
            with batch.opened():
                plan = plans.plan_with_clocks(pool := index.current().require(key))
                clips.of(plan, clip)
                if has_text:
                    require_text(pool, plan)


def record(
    scene: Scene,
    pool: str,
    count: int,
    frame: object,
    frames: object,
    samples: dict[str, ArrayLike],
    options: Mapping[str, object],
) -> Lives:
    """Return `count` lives. `options` are columns of `Spawns`, each for all lives or for each."""
    if isinstance(gravity := options.get("gravity"), (bool, np.bool_)):
        options = {**options, "gravity": gravity_of(scene) if gravity else None}
    table = Spawns.parse(count, **options)
    columns: dict[str, ArrayLike | None] = {
        "frame": integers(frame, "frame", count, -validate.MAX_FRAME // 2, validate.MAX_FRAME // 2),
        "frames": integers(frames, "The life in frames", count, 1, validate.MAX_PER_CALL),
        # A bake always starts the animation with the life.
        "mode": np.maximum(table.modes(), Mode.SHIFTED),
    }
    columns |= {name: getattr(table, name) for name in options if name in LIFE_COLUMNS}
    styles, columns["style"] = _styles(pool, table)
    require_playable(styles)
    return Lives.of(count, styles, **columns, **samples)


def _styles(pool: str, table: Spawns) -> tuple[list[LifeVariant], Ints]:
    keys, clip_of = table.clips()
    if table.text is None:
        return [LifeVariant(pool, key) for key in keys], clip_of
    texts, text_of = table.text
    codes, style_of = np.unique(text_of * len(keys) + clip_of, return_inverse=True)
    pairs = (divmod(code, len(keys)) for code in codes.tolist())
    return [LifeVariant(pool, keys[clip], texts[text]) for text, clip in pairs], style_of


def samples_for_each(count: int, given: Mapping[str, object]) -> dict[str, ArrayLike]:
    """Return the placements that are given, with a row for each of `count` lives or frames."""
    table = Spawns.parse(count, **given)
    found = {"location": table.location, "scale": table.scale}
    if (turns := table.rotation) and turns.mode == "XYZ":
        found["rotation"] = np.column_stack([turns.values, np.full(count, np.nan)])
    elif turns:
        found["rotation"] = turns.quaternions()
    return {name: rows for name, rows in found.items() if rows is not None}


def samples_of_one(given: dict[str, Any], frames: int, fps: float) -> dict[str, ArrayLike]:
    """Return the samples of one life. An argument may have a row a frame, or be a function."""
    paths = {name: value for name, value in given.items() if _has_rows(name, value, frames)}
    others = {name: value for name, value in given.items() if name not in paths}
    if given["matrix"] is not None and sum(value is not None for value in given.values()) > 1:
        raise PoolError("matrix came with location, rotation or scale. Give one or the other.")
    is_sampled = bool(paths) or any(map(callable, given.values()))
    ages = [0.0]
    if any(map(callable, others.values())):
        ages = [frame / fps for frame in (*range(frames), frames - 0.5)]
    found = _columns([transform.parse(**_at(others, age)) for age in ages])
    if "matrix" in paths:
        rows = paths.pop("matrix")
        if len(rows) != frames:
            raise PoolError(
                "matrix has {} rows for {} frames. Give one for each.", len(rows), frames
            )
        along = _columns([transform.parse(matrix=row) for row in rows])
    else:
        along = samples_for_each(frames, paths)
    found |= {name: extended(np.asarray(rows), name) for name, rows in along.items()}
    return found | {"sampled": is_sampled}


def _has_rows(name: str, value: Any, frames: int) -> bool:
    if not validate.length(value) or isinstance(value, (str, dict, set)):
        return False
    first = value[0][0] if name == "matrix" and validate.length(value[0]) else value[0]
    # Three numbers are the factors of one scale, also in a life of three frames.
    return validate.length(first) is not None or (name == "scale" and len(value) == frames != 3)


def _at(given: dict[str, Any], age: float) -> dict[str, Any]:
    found = {}
    for name, value in given.items():
        try:
            found[name] = value(age) if callable(value) else value
        except Exception as error:
            message = "The {} function raised {} at age {}. Mend it."
            raise PoolError(message, name, repr(error), age) from error
    return found


def _columns(places: list[Placement]) -> dict[str, ArrayLike]:
    def numbers(rotation: Euler | Quaternion) -> tuple[float, ...]:
        if isinstance(rotation, Quaternion):
            return rotation[:]
        return (*rotation[:], np.nan) if rotation.order == "XYZ" else rotation.to_quaternion()[:]

    return {
        "location": [place.location or (np.nan,) * 3 for place in places],
        "rotation": [numbers(p.rotation) if p.rotation else (np.nan,) * 4 for p in places],
        "scale": [place.scale or (np.nan,) * 3 for place in places],
    }


def extended(rows: Floats, name: str) -> Floats:
    """Add to a row for each frame one more, where the last step leads in half a frame."""
    last, before = rows[-1], rows[max(len(rows) - 2, 0)]
    step = last - before
    if name == "rotation" and not np.isnan(last[3]):
        step = last - before * np.copysign(1, last @ before)
    elif name == "rotation":
        step = (step + np.pi) % (2 * np.pi) - np.pi
    return np.vstack([rows, last + step / 2])
