"""The deadlines of live instances, in the file and in memory."""

from dataclasses import dataclass
from typing import Any

from .. import validate
from ..blender import context, events
from ..storage import index
from ..storage.entries import Entry
from .countdowns import Countdowns

Key = tuple[str, int]

countdowns: Countdowns[Key] = Countdowns()
# The frame, and the `session_uid` of the scene whose frame it is.
frame_deadlines: dict[Key, tuple[int, int | None]] = {}
# What the file says about each countdown. Where an undo leaves that alone, it keeps running.
_stored: dict[Key, float] = {}


@dataclass(frozen=True, slots=True)
class Delay:
    seconds: float | None = None
    frames: int | None = None

    @classmethod
    def parse(cls, seconds: object, frames: object, name: str) -> "Delay | None":
        if seconds is None and frames is None:
            return None
        return cls(
            None if seconds is None else validate.amount(seconds, name),
            None if frames is None else validate.integer(frames, "frames", high=validate.MAX_FRAME),
        )


def schedule(entry: Entry, delay: Delay) -> None:
    """Give a life a delay. Of two, the earlier wins."""
    key = entry.pool.uid, entry.life
    row = entry.row
    if "delay" not in row:
        row["delay"] = {}
    entry.pool.delayed.add(entry.life)
    if delay.seconds is not None:
        remaining = countdowns.remaining(key)
        if remaining is None or delay.seconds < remaining:
            countdowns.start(key, delay.seconds)
            row["delay"]["seconds"] = _stored[key] = delay.seconds
            events.emit("scheduled")
    if delay.frames is not None:
        scene = context.scene()
        frame = scene.frame_current + delay.frames
        if key not in frame_deadlines or frame < frame_deadlines[key][0]:
            frame_deadlines[key] = frame, scene.session_uid
            row["delay"].update({"frame": frame, "scene": scene})


def cancel(entry: Entry) -> None:
    if entry.life in entry.pool.delayed:
        entry.pool.delayed.remove(entry.life)
        del entry.row["delay"]
        forget((entry.pool.uid, entry.life))


def forget(key: Key) -> None:
    countdowns.cancel(key)
    frame_deadlines.pop(key, None)
    _stored.pop(key, None)


def _pending() -> dict[Key, Any]:
    known = index.peek()
    pools = known.pools.values() if known else ()
    return {(p.uid, life): p.lives[life].row["delay"] for p in pools for life in p.delayed}


@events.listener("indexed")
def _resume() -> None:
    pending = _pending()
    before = dict(_stored)
    _stored.clear()
    frame_deadlines.clear()
    for key, delay in pending.items():
        if "seconds" in delay:
            _stored[key] = delay["seconds"]
            if before.get(key) != delay["seconds"]:
                countdowns.start(key, delay["seconds"])
        if "frame" in delay:
            frame_deadlines[key] = delay["frame"], getattr(delay.get("scene"), "session_uid", None)
    countdowns.keep(set(_stored))
    events.emit("scheduled")


@events.listener("loaded")
def _start_afresh() -> None:
    _stored.clear()


@events.listener("shut_down")
@events.handler("save_pre")
def _store_remaining(*_args: object) -> None:
    for key, delay in _pending().items():
        remaining = countdowns.remaining(key)
        if remaining is not None:
            delay["seconds"] = _stored[key] = remaining
