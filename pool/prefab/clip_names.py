"""Which clips a prefab has, and the actions that each name stands for."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import bpy
from bpy.types import ID, Action

from ..blender import compat
from ..blender.datablocks import SUFFIX
from ..errors import PoolError
from .aspects import ANIMATION
from .aspects.animation import TRACK_NAME, Animated
from .restore_plan import RestorePlan

# For each member that a clip moves, the action and its slot.
Actions = dict[int, tuple[Action, int]]

_UNNAMED_TRACK = re.compile(rf"NlaTrack|\[Action Stash\]|{TRACK_NAME}")


def animated_blocks(plan: RestorePlan) -> Iterator[tuple[int, ID, Animated | None]]:
    """The prefab's members that can be animated, with their positions and what they play."""
    blocks = [*plan.objects, *(source.block for source in plan.data)]
    for position, (block, state) in enumerate(zip(blocks, plan.states, strict=True)):
        for aspect, value in state:
            if aspect is ANIMATION and block is not None:
                yield position, block, value


def _aliases(action: Action, owner: ID) -> list[str]:
    """An action's name without what importers add to it, the plainest first."""
    name = SUFFIX.sub("", action.name)
    stem = SUFFIX.sub("", name.removesuffix(f"_{SUFFIX.sub('', owner.name)}"))
    pieces = [p for p in stem.split("|")[1:] if p not in (owner.name, "Base Layer", "BaseLayer")]
    return [*reversed(pieces), stem, name, action.name]


def _catalogue(plan: RestorePlan) -> tuple[dict[str, Actions], dict[str | Action, str]]:
    """The clips on the members' NLA tracks by name, and the name that each alias stands for."""
    clips: dict[str, Actions] = {}
    aliases: dict[str | Action, str] = {}
    for position, block, value in animated_blocks(plan):
        for track in value["tracks"] if value else ():
            is_named = len(track["strips"]) == 1 and not _UNNAMED_TRACK.match(track["name"])
            for strip in track["strips"]:
                if action := strip["action"]:
                    known = [track["name"]] * is_named + _aliases(action, block)
                    name = str(known[0] if is_named else aliases.get(action, known[0]))
                    used = action, strip.get("action_slot_handle", 0)
                    clips.setdefault(name, {}).setdefault(position, used)
                    aliases = dict.fromkeys([*known, action], name) | aliases
    return clips, aliases | {name: name for name in clips}


def _fit(plan: RestorePlan, action: Action) -> Actions:
    """Give each slot of an action to the member that has the most of its properties."""
    found: Actions = {}
    for handle, id_type, name in compat.slots(action):
        paths = {curve.data_path for curve in compat.fcurves(action, handle)}
        scores = [
            (_resolved(block, paths), block.name == name, -position)
            for position, block, _value in animated_blocks(plan)
            if id_type in (block.id_type, "") and position not in found
        ]
        if scores and max(scores)[0]:
            found[-max(scores)[2]] = action, handle
    return found


def _resolved(block: ID, paths: Iterable[str]) -> int:
    count = 0
    for path in paths:
        with suppress(ValueError):
            block.path_resolve(path)
            count += 1
    return count


def names_of(plan: RestorePlan, loose: Iterable[Action] = ()) -> list[str]:
    """The prefab's clips, with those of `loose` that fit it, as an FBX file leaves them."""
    clips, aliases = _catalogue(plan)
    owner = next(filter(None, plan.objects))
    others = [_aliases(a, owner)[0] for a in loose if a not in aliases and _fit(plan, a)]
    return sorted({*clips, *others})


def actions_of(plan: RestorePlan, key: str | Action) -> tuple[Actions, set[Action]]:
    """What plays the clip, and the actions of the prefab that it takes the place of."""
    clips, aliases = _catalogue(plan)
    # Of several clips on stashed tracks, only one plays. A light that has no other goes on.
    stashed = {
        strip["action"]
        for _position, _block, value in animated_blocks(plan)
        for track in (value["tracks"] if value else ())
        for strip in track["strips"]
        if track["mute"]
    }
    if key in aliases:
        return clips[aliases[key]], stashed
    owner = next(filter(None, plan.objects))
    named = (a for a in bpy.data.actions if key in _aliases(a, owner))
    for action in [key] if isinstance(key, Action) else sorted(named, key=lambda a: a.name != key):
        if found := _fit(plan, action):
            return found, stashed
    known = ", ".join(f'"{name}"' for name in sorted(clips)) or "none"
    message = 'The prefab cannot play "{}" (its clips: {}). Give one, or an action that fits it.'
    raise PoolError(message, getattr(key, "name", key), known)
