"""The deadlines of live instances, in the file and in memory."""

import time
from dataclasses import dataclass

from bpy.types import Scene

from .. import validate
from ..blender import context
from ..storage import index
from ..storage.entries import Entry, Status
from ..storage.pool_record import StoredDelay

# The uid of a pool, and a life.
Key = tuple[str, int]

# Ten steps of 0.1 s must end a delay of 1 s.
_ROUNDING = 1e-9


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


@dataclass(slots=True)
class Countdown:
    stored: float
    """What the file says. Where an undo leaves that alone, the countdown keeps running."""
    remaining: float
    since: float


countdowns: dict[Key, Countdown] = {}
# The frame, and the `session_uid` of the scene whose frame it is.
frame_deadlines: dict[Key, tuple[int, int | None]] = {}
# The uids of the pools whose crowds have members with a last frame.
timed_crowds: set[str] = set()
# The `session_uid` of the scene whose frame changed last, and that frame.
_last_seen = 0, 0


def schedule(entry: Entry, delay: Delay) -> None:
    """Give a life a delay. Of two, the earlier wins."""
    key, stored = (entry.pool.uid, entry.life), entry.row.add_delay()
    entry.pool.delayed.add(entry.life)
    seconds = delay.seconds
    if seconds is not None and (key not in countdowns or seconds < countdowns[key].remaining):
        stored.seconds, countdowns[key] = seconds, Countdown(seconds, seconds, time.monotonic())
    if delay.frames is not None:
        scene = context.scene()
        frame = scene.frame_current + delay.frames
        if key not in frame_deadlines or frame < frame_deadlines[key][0]:
            stored.frame, stored.scene = frame, scene
            frame_deadlines[key] = frame, scene.session_uid


def cancel(entry: Entry) -> None:
    if entry.life in entry.pool.delayed:
        entry.pool.delayed.remove(entry.life)
        entry.row.remove_delay()
        _forget((entry.pool.uid, entry.life))


def _forget(key: Key) -> None:
    countdowns.pop(key, None)
    frame_deadlines.pop(key, None)


def advance(seconds: float | None = None) -> list[Entry]:
    """Let `seconds` pass, or the real time. Return those that are due, the earliest first.

    One stays due until it is recycled, so a caller can put that off.
    """
    now = time.monotonic()
    for countdown in countdowns.values():
        countdown.remaining -= now - countdown.since if seconds is None else seconds
        countdown.since = now
    due = [key for key, countdown in countdowns.items() if countdown.remaining <= _ROUNDING]
    return _live(sorted(due, key=lambda key: countdowns[key].remaining))


def due_by_frame(scene: Scene) -> list[Entry]:
    now, here = scene.frame_current, (None, scene.session_uid)
    return _live([key for key, (at, uid) in frame_deadlines.items() if at <= now and uid in here])


def follow_playback(scene: Scene) -> None:
    """Give lives the frames that they had left when playback starts over, or they would not end."""
    global _last_seen
    (uid, last), _last_seen = _last_seen, (scene.session_uid, scene.frame_current)
    # A step of one frame is playback in reverse.
    if uid != scene.session_uid or last - scene.frame_current < 2:
        return
    for entry, frame in last_frames(scene) if context.is_starting_a_lap(scene) else ():
        entry.row.add_delay().frame = moved = frame - (last + 1) + scene.frame_current
        frame_deadlines[entry.pool.uid, entry.life] = moved, uid


def last_frames(scene: Scene) -> list[tuple[Entry, int]]:
    """Return the live instances that a frame of the scene will end, each with that frame."""
    keys = [key for key, (_at, uid) in frame_deadlines.items() if uid in (None, scene.session_uid)]
    return [(entry, frame_deadlines[entry.pool.uid, entry.life][0]) for entry in _live(keys)]


def end_members(scene: Scene) -> None:
    """Free the rows of members whose frames are over. It only writes attributes."""
    for pool in filter(None, map(index.current().by_uid, timed_crowds)):
        if any([crowd.end_due(scene) for crowd in pool.record.crowds()]):  # noqa: C419
            pool.note_spare_models()


def _live(keys: list[Key]) -> list[Entry]:
    entries = []
    for uid, life in keys:
        pool = index.current().by_uid(uid)
        if not pool or life not in pool.lives:
            _forget((uid, life))
        elif pool.lives[life].status is Status.LIVE:
            entries.append(pool.lives[life])
    return entries


def _stored() -> dict[Key, StoredDelay]:
    pools = index.current().pools().values()
    return {(p.uid, life): d for p in pools for life in p.delayed if (d := p.lives[life].row.delay)}


def resume() -> None:
    """Take up the delays that the file holds."""
    before = dict(countdowns)
    countdowns.clear()
    frame_deadlines.clear()
    timed_crowds.clear()
    pools = index.current().pools().values()
    timed_crowds.update(p.uid for p in pools for c in p.record.crowds() if c.next_end is not None)
    for key, delay in _stored().items():
        if (seconds := delay.seconds) is not None:
            goes_on = key in before and before[key].stored == seconds
            fresh = Countdown(seconds, seconds, time.monotonic())
            countdowns[key] = before[key] if goes_on else fresh
        if delay.frame is not None:
            frame_deadlines[key] = delay.frame, getattr(delay.scene, "session_uid", None)


def store_remaining() -> None:
    for key, delay in _stored().items() if countdowns else ():
        if countdown := countdowns.get(key):
            delay.seconds = countdown.stored = max(countdown.remaining, 0.0)
