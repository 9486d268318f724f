"""What a member takes along when it becomes an instance."""

from collections.abc import Iterator

from ..blender import context, datablocks
from ..geometry.rows import Ints
from ..lifecycle.delays import Delay
from ..lifecycle.options import Options
from ..prefab.clips import Mode, Playback
from ..storage import points
from ..storage.crowd_record import CrowdRecord
from . import drawing


def options_of(crowd: CrowdRecord, rows: Ints) -> Iterator[Options]:
    """Yield the options that spawn each member's clip, colour and last frame now."""
    obj, table, now = crowd.object, crowd.points(), context.scene().frame_current
    assert obj is not None
    home = next(filter(datablocks.is_public, obj.users_collection))
    playbacks = [model.playback for model in crowd.models()]
    columns = points.MODEL, points.CLIP_START, points.END, points.COLOR
    values = [table.read(column)[rows].tolist() for column in columns]
    for model, start, end, color, is_colored in zip(
        *values, drawing.are_colored(crowd)[rows], strict=True
    ):
        playback = playbacks[model]
        if playback and playback.mode in (Mode.LOOP, Mode.PADDED):
            mode = Mode.LOOP if playback.mode is Mode.LOOP else Mode.ONCE
            playback = Playback(playback.clip, start, mode)
        yield Options(
            parent=None,
            collection=home if datablocks.is_local(home) else None,
            delay=None if end == points.NEVER else Delay(frames=max(end - now, 0)),
            color=tuple(color) if is_colored else None,
            material=None,
            pass_index=None,
            clip=playback and playback._replace(start=playback.start - now),
        )
