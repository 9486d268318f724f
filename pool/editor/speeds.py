"""What the Clips panel shows and does."""

from typing import NamedTuple

from ..blender import context
from ..copies import strides
from ..lifecycle import batch, handlers
from ..storage import index
from ..timeline import recording
from . import overview


class ClipSpeed(NamedTuple):
    name: str
    speed: float | None
    """In units a second, if it is known."""
    is_set: bool
    has_no_stride: bool
    """Whether it was measured in vain."""


def listed(key: str) -> list[ClipSpeed]:
    """Return a pool's clips as they were last measured, those that move first. This only reads."""
    pool = index.current().require(key)
    measured, own = pool.record.measured_speeds, pool.settings.speeds
    unit = (pool.record.factor or 1) * recording.fps_of(context.scene())
    found = []
    for name in overview.clips(key):
        speed = measured.get(name)
        speed = own.get(name, speed and speed * unit)
        found.append(ClipSpeed(name, speed, name in own, speed is None and name in measured))
    return sorted(found, key=lambda clip: clip.speed == 0)


def measured_forward(key: str) -> str | None:
    """Return where the model looked when it was last measured, if it was. This only reads."""
    return index.current().require(key).record.measured_forward


def measure(key: str) -> list[str]:
    """Measure a pool's clips, and return those whose speed is still unknown."""
    pool = handlers.open_file().require(key)
    with batch.editing(pool, "measure a prefab"):
        strides.forget(pool)
        return [name for name, speed in strides.speeds(pool).items() if speed is None]
