"""Giving a live instance another clip. All else about it stays, with the user's own keys."""

from collections.abc import Callable

from bpy.types import ID

from ..blender import datablocks, keyed
from ..copies import plans
from ..errors import PoolError
from ..prefab import clips, rna
from ..prefab.aspects import ANIMATION, animation
from ..prefab.aspects.animation import TRACK_NAME, Animated
from ..prefab.clip_names import animated_blocks
from ..prefab.clips import Mode, Playback
from ..storage.entries import Entry
from . import batch

updaters: list[Callable[[Entry], object]] = []
"""Give an instance the parts of its pool's plan, where a clip needs a root or data of its own."""


def play(entry: Entry, playback: Playback) -> None:
    pool = entry.pool
    with batch.editing(pool, "play a clip"):
        playback = clips.resolve(plans.plan_with_clocks(pool), playback)
        if playback.mode is Mode.SHIFTED:
            clips.require_plain(clips.of(plans.plan_with_clocks(pool), None))
        plan = plans.plan_for_clips(pool, [playback.clip])
        for update in updaters if entry.revision != plan.revision else ():
            update(entry)
        if entry.revision != plan.revision or None in entry.data():
            message = 'This instance of "{}" has other parts than its prefab. Restore it first.'
            raise PoolError(message, pool.key)
        blocks = plan.bind(entry.objects, entry.data()).blocks
        clip = clips.of(plan, playback.clip)
        for position, original, own in animated_blocks(plan):
            if datablocks.exists(blocks[position]):
                is_played = position in clip.values
                wanted = clip.played(position, *playback[1:]) if is_played else own
                _switch(blocks[position], original, own, wanted)
        entry.set_playback(playback)


def _switch(block: ID, original: ID, own: Animated | None, wanted: Animated | None) -> None:
    """Replace the tracks that a member has from its prefab, which plays `own`."""
    now = ANIMATION.capture(block)
    if now:
        tracks = _tracks(now["tracks"], wanted["tracks"] if wanted else [])
        has_users_keys = now["action"] not in (None, own and own["action"])
        wanted = (now if has_users_keys else wanted or now) | {"tracks": tracks}
    if wanted:
        before, after = (
            {(curve.data_path, curve.array_index) for curve in animation.curves(value)}
            for value in (now, wanted)
        )
        keyed.write(block, keyed.read(original, before - after))
        ANIMATION.restore(block, wanted)


def _tracks(present: list[rna.Tree], wanted: list[rna.Tree]) -> list[rna.Tree]:
    """Return the present tracks, of which each that is wanted too is as it is wanted."""
    waiting, found = list(wanted), []
    for track in present:
        twin = next((other for other in waiting if other["name"] == track["name"]), None)
        if twin:
            waiting.remove(twin)
            fits = len(twin["strips"]) == len(track["strips"])
            found.append(twin if fits else track | {"mute": twin["mute"]})
        elif track["name"] != TRACK_NAME:
            found.append(track)
    return found + [track for track in waiting if track["name"] == TRACK_NAME]
