"""The labels of the lives of a take that are seen on the current frame."""

import math
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np

from .. import labels
from ..blender import context, datablocks
from ..copies.copying import part_name
from ..errors import Message, PoolError
from ..storage.take_record import TakeRecord
from . import baking, crowd_bake, players, posing
from .clock import Clock


class LifeLabel(labels.Label):
    life: int
    clip: str | None


def of(name: str, record: TakeRecord | None) -> list[LifeLabel]:
    if not record or not baking.is_baked(record.uid):
        raise PoolError('The take "{}" is not baked. Bake it before asking for labels.', name)
    scene, lives, ids = baking.scene_of(record), record.lives(), record.ids
    if scene != context.scene():
        message = (
            'The take "{}" plays in the scene "{}", so the labels are of its frame and camera.'
        )
        warnings.warn(Message(message, name, scene.name), stacklevel=3)
    # A later change of Time Stretching moves a bake, as it does all keys.
    clock = Clock.of(scene)._replace(stretch=record.baked_stretch or 1)
    frame = math.floor(scene.frame_float * Clock.of(scene).stretch / clock.stretch + 0.5)
    baked = replace(lives, cues=lives.cues.rows(np.arange(len(lives.cues))[: record.baked_cues]))
    with context.inside(scene):
        cued = posing.clips_on(baked, frame, clock)
    manifest = labels.Manifest[LifeLabel]()

    def blank(life: int, called: str) -> LifeLabel:
        key, given = lives.styles[lives.style[life]].pool, ids[life] if life < len(ids) else None
        clip = cued.get(life, lives.styles[lives.style[life]].clip)
        named = clip if isinstance(clip, str | None) else clip.name
        return {**labels.blank(key, given, called), "life": life, "clip": named}

    def member(own: list[int], called: str, row: int) -> LifeLabel | None:
        return blank(own[row], f"{called} {own[row]}") if row < len(own) else None

    is_alive = (lives.frame <= frame) & (frame < lives.frame + lives.frames)
    for entry in players.of_take(record.uid):
        alive = [life for life in entry.row.lives if is_alive[life]]
        if alive and datablocks.exists(entry.objects[0]):
            objects = entry.present()
            parts = {named: obj for obj in objects if (named := part_name(obj))}
            manifest.add_instance(blank(alive[0], objects[0].name), objects, parts)
    for pool, crowd in crowd_bake.crowds_of(record.uid):
        if crowd.object and crowd.collection:
            is_own = np.array([style.pool == pool.key for style in lives.styles])[lives.style]
            label_of = partial(member, np.flatnonzero(is_own).tolist(), crowd.object.name)
            manifest.add_crowd(crowd.object, crowd.collection, cache(label_of))
    with context.inside(scene):
        found = manifest.measure()
    return sorted(found, key=lambda label: (lives.frame[label["life"]], label["life"]))
