"""Baking an emitter to its take, and telling whether that is up to date."""

from bpy.types import Object

from ..blender import context
from ..errors import PoolError
from ..lifecycle import batch, handlers
from ..storage.take_record import TakeRecord
from ..timeline import drivers
from ..timeline.baking import Progress, scene_of
from ..timeline.takes import Take, all_takes
from . import changes, lives, scenery, settings
from .settings import Emitter


def take_of(obj: Object) -> Take | None:
    """The take that was baked from `obj`. A duplicate of an emitter has none."""
    records = TakeRecord.by_name()
    return next((Take(name) for name in sorted(records) if records[name].emitter == obj), None)


def outdated(take: Take, obj: Object, emitter: Emitter) -> str | None:
    """Why a new bake would differ, if it would."""
    record = take._record()
    assert record is not None
    if settings.differs(emitter, record.settings or "{}"):
        return "Settings changed since the bake"
    if record.scenery not in (None, checksum(obj, emitter)):
        return "The emitter, a prefab or what it meets changed since the bake"
    return None


def checksum(obj: Object, emitter: Emitter) -> int:
    take = take_of(obj)
    with context.inside(scene_of(take._record() if take else None)):
        return changes.checksum(obj, emitter, colliders_of(obj, emitter), context.scene())


def colliders_of(obj: Object, emitter: Emitter) -> list[Object]:
    take = take_of(obj)
    uid = TakeRecord.by_name()[take.name].uid_if_any if take else None
    return scenery.colliders_of(obj, emitter, uid)


def bake(obj: Object, emitter: Emitter, progress: Progress, *, crowd: bool = False) -> Take:
    """`crowd` bakes to crowds whatever the emitter's output is."""
    settings.check(obj, emitter)
    take = take_of(obj) or Take(_free_name(obj.name))
    handlers.open_file()
    with batch.opened():
        batch.require_object_mode("bake")
        with (
            context.inside(scene_of(take._record())),
            scenery.playing(obj, emitter, colliders_of(obj, emitter)) as playing,
        ):
            found = lives.of(emitter, playing, lambda share: progress(share / 2))
        drivers.require_none_blocked()
        if not len(found):
            raise PoolError(
                'Every shot of "{}" dies before it is seen. Move the emitter off its colliders.',
                obj.name,
            )
        crowd |= emitter.output == "CROWD"
        take._bake(found, lambda share: progress((1 + share) / 2), crowd=crowd, replace=True)
    record = TakeRecord.by_name()[take.name]
    record.emitter, record.settings = obj, settings.to_json(emitter)
    record.scenery = checksum(obj, emitter)
    return take


def free(take: Take) -> None:
    """Free a bake. An emitter's take goes with it, as the emitter can work it out again."""
    if TakeRecord.by_name()[take.name].settings:
        take.clear()
    else:
        take.unbake()


def _free_name(name: str) -> str:
    taken = {take.name for take in all_takes()}
    numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)
