"""The arguments of a take's spawns, checked and turned into lives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Scene
from mathutils import Euler, Quaternion
from numpy.typing import ArrayLike

from .. import validate
from ..blender import transform
from ..blender.transform import Placement
from ..copies import plans
from ..crowds import arguments
from ..errors import PoolError
from ..geometry.rows import Floats, Ints, colors, integers, quaternions, scales, vectors
from ..lifecycle import batch
from ..prefab import clips
from ..prefab.clips import Mode
from ..storage import index
from ..storage.lives import LifeVariant, Lives

MAX_SAMPLES = 20_000_000


def fps_of(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def gravity_of(scene: Scene) -> tuple[float, ...]:
    return scene.gravity[:] if scene.use_gravity else (0, 0, 0)


def require_few(lives: int, samples: int) -> None:
    if lives > arguments.MAX_MEMBERS:
        message = "That is {} lives, above the limit of {} in a take. Split it into several takes."
        raise PoolError(message, f"{lives:,}", f"{arguments.MAX_MEMBERS:,}")
    if samples > MAX_SAMPLES:
        raise PoolError(
            "That is {} placements, one for each frame of each life, above the limit of {} "
            "in a take. Shorten the lives, or split it into several takes.",
            *(f"{samples:,}", f"{MAX_SAMPLES:,}"),
        )


def require_clips(styles: list[LifeVariant]) -> None:
    if named := [style for style in styles if style.clip is not None]:
        with batch.opened():
            for style in named:
                pool = index.current().require(style.pool)
                clips.of(plans.plan_with_clocks(pool), style.clip)


def record(
    scene: Scene,
    pool: str,
    count: int,
    frame: object,
    frames: object,
    samples: dict[str, ArrayLike],
    options: dict[str, Any],
) -> Lives:
    """Each of `options` is one value for all the lives, or one for each."""
    action, loop, gravity = options["action"], options["loop"], options["gravity"]
    if isinstance(gravity, (bool, np.bool_)):
        gravity = gravity_of(scene) if gravity else None
    phases, modes = arguments.timing(count, action, options["phase"], loop)
    columns: dict[str, ArrayLike] = {
        "frame": integers(frame, "frame", count, -validate.MAX_FRAME // 2, validate.MAX_FRAME // 2),
        "frames": integers(frames, "The life in frames", count, 1, validate.MAX_PER_CALL),
        "phase": phases,
        # A bake always starts the animation with the life.
        "mode": np.maximum(modes, Mode.SHIFTED),
    }
    for name, value in (("velocity", options["velocity"]), ("gravity", gravity)):
        if value is not None:
            columns[name] = vectors(value, name, count)
    if options["color"] is not None:
        columns["color"] = colors(options["color"], "color", count)
    if options["pass_index"] is not None:
        columns["pass_index"] = integers(options["pass_index"], "pass_index", count, 0, 32767)
    styles, columns["style"] = _styles(pool, count, action, options["text"])
    require_clips(styles)
    return Lives.of(count, styles, **columns, **samples)


def _styles(pool: str, count: int, action: object, text: object) -> tuple[list[LifeVariant], Ints]:
    keys, clip_of = arguments.actions(action, count)
    if text is None or isinstance(text, str):
        return [LifeVariant(pool, key, text) for key in keys], clip_of
    texts = text.tolist() if isinstance(text, np.ndarray) else text
    if (
        not isinstance(texts, Sequence)
        or len(texts) != count
        or not all(isinstance(t, str) for t in texts)
    ):
        raise validate.refusal("text", text, "Give a string, or for many lives one for each.")
    numbers: dict[LifeVariant, int] = {}
    pairs = zip(clip_of.tolist(), texts, strict=True)
    style_of = [
        numbers.setdefault(LifeVariant(pool, keys[clip], t), len(numbers)) for clip, t in pairs
    ]
    return list(numbers), np.array(style_of)


def samples_for_each(count: int, given: dict[str, Any]) -> dict[str, ArrayLike]:
    """Placements with one row for each of `count` lives or frames."""
    found: dict[str, ArrayLike] = {}
    if (location := given.get("location")) is not None:
        found["location"] = vectors(location, "location", count)
    if (rotation := given.get("rotation")) is not None:
        found["rotation"] = _rotations(rotation, count)
    if (scale := given.get("scale")) is not None:
        found["scale"] = scales(scale, "scale", count)
    return found


def _rotations(value: Any, count: int) -> Floats:
    first = value[0] if isinstance(value, (list, tuple)) and value else value
    if getattr(first, "order", "XYZ") == "XYZ" and not isinstance(first, Quaternion):
        found = vectors(value, "rotation", count, (3, 4))
        # Angles stay angles, which can hold more than a turn.
        if found.shape[1] == 3:
            return np.column_stack([found, np.full(count, np.nan)])
    return quaternions(value, "rotation", count)


def samples_of_one(given: dict[str, Any], frames: int, fps: float) -> dict[str, ArrayLike]:
    """The placement of one life. Each argument may have a row for each frame, or be a function."""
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
    """A row for each frame, with one more where the last step leads in half a frame."""
    last, before = rows[-1], rows[max(len(rows) - 2, 0)]
    step = last - before
    if name == "rotation" and not np.isnan(last[3]):
        step = last - before * np.copysign(1, last @ before)
    elif name == "rotation":
        step = (step + np.pi) % (2 * np.pi) - np.pi
    return np.vstack([rows, last + step / 2])
