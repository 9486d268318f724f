"""Which clips a prefab has, and the actions that each name stands for."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import bpy
from bpy.types import ID, Action

from ..blender import compat, datablocks
from ..blender.datablocks import SUFFIX
from ..errors import PoolError
from . import rna
from .aspects import ANIMATION
from .aspects.animation import TRACK_NAME, Animated
from .restore_plan import RestorePlan

# For each member that a clip moves, the action and its slot.
Actions = dict[int, tuple[Action, int]]

# What Blender calls a new track and a stash, in each of its languages.
UNNAMED_TRACK = re.compile(
    rf"{TRACK_NAME}|\[.*\]|.*(NLA|Nla|nlatrack|ANL|\u041d\u041b\u0410)"
    "|Trilha de animação não linear|Armazenamento para as ações"
)
# What other programs call the only layer of an FBX take.
_LAYER = re.compile(r"Base ?Layer|Layer ?\d+")


def animated_blocks(plan: RestorePlan) -> Iterator[tuple[int, ID, Animated | None]]:
    """The prefab's members that can be animated, with their positions and what they play."""
    blocks = [*plan.objects, *(source.block for source in plan.data)]
    for position, (block, state) in enumerate(zip(blocks, plan.states, strict=True)):
        for aspect, value in state:
            if aspect is ANIMATION and block is not None:
                yield position, block, value


def _aliases(full: str, owner: ID) -> list[str]:
    """Return an action's name without what importers add to it, the plainest first."""
    name = SUFFIX.sub("", full)
    stem = SUFFIX.sub("", name.removesuffix(f"_{SUFFIX.sub('', owner.name)}"))
    pieces = [p for p in stem.split("|")[1:] if p != owner.name and not _LAYER.fullmatch(p)]
    return [*reversed(pieces), stem, name, full]


def _strips(plan: RestorePlan) -> Iterator[tuple[int, ID, rna.Tree, rna.Tree]]:
    """Yield each strip that has an action, after its owner's position, its owner and its track."""
    for position, block, value in animated_blocks(plan):
        for track in value["tracks"] if value else ():
            yield from ((position, block, track, s) for s in track["strips"] if s["action"])


class _Catalog:
    """The clips on a prefab's NLA tracks, and those of its file's actions that fit it."""

    def __init__(self, plan: RestorePlan, loose: Mapping[Action, str]) -> None:
        self.clips: dict[str, Actions] = {}
        self.aliases: dict[str | Action, str] = {}

        def name_of(action: Action) -> str:
            return loose.get(action, action.name)

        # In the order of their names, so that "Jump" is not taken by "Jump.001".
        strips = sorted(_strips(plan), key=lambda found: name_of(found[3]["action"]))
        for position, block, track, strip in strips:
            action, title = strip["action"], track["name"]
            is_named = len(track["strips"]) == 1 and not UNNAMED_TRACK.match(title)
            used = {position: (action, strip.get("action_slot_handle", 0))}
            self._add(action, used, _aliases(name_of(action), block), title * is_named)
            self.aliases.setdefault(title, self.aliases[action])
        owner = next(filter(None, plan.objects))
        for action in sorted(datablocks.existing(loose), key=name_of):
            if action not in self.aliases and (used := _fit(plan, action)):
                self._add(action, used, _aliases(name_of(action), owner))
        self.aliases.update((name, name) for name in self.clips)

    def _add(self, action: Action, used: Actions, names: list[str], title: str = "") -> None:
        # "Jump.001" is the clip "Jump", unless its owner has one of that name.
        free = (name for name in names if used.keys().isdisjoint(self.clips.get(name, ())))
        name = title or self.aliases.get(action) or next(free, names[-1])
        self.clips[name] = used | self.clips.get(name, {})
        self.aliases.setdefault(action, name)
        for alias in names:
            self.aliases.setdefault(alias, name)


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


def names_of(plan: RestorePlan, loose: Mapping[Action, str]) -> list[str]:
    """Return the prefab's clips, with those of its file's actions, `loose`, that fit it."""
    return sorted(_Catalog(plan, loose).clips)


def actions_of(plan: RestorePlan, key: str | Action) -> tuple[Actions, set[Action]]:
    """Return what plays the clip, and the actions of the prefab that it takes the place of."""
    catalog = _Catalog(plan, plan.file_actions.own)
    # Of several clips on stashed tracks, only one plays. A light that has no other goes on.
    stashed = {strip["action"] for *_, track, strip in _strips(plan) if track["mute"]}
    if key in catalog.aliases:
        return catalog.clips[catalog.aliases[key]], stashed
    for action in [key] if isinstance(key, Action) else _users_actions(plan, key):
        if found := _fit(plan, action):
            return found, stashed
    known = ", ".join(f'"{name}"' for name in sorted(catalog.clips)) or "none"
    message = 'The prefab cannot play "{}" (its clips: {}). Give one, or an action that fits it.'
    raise PoolError(message, getattr(key, "name", key), known)


def _users_actions(plan: RestorePlan, name: str) -> list[Action]:
    """Return the actions that go by a name, first those that an importer made for this prefab."""
    owner, foreign = next(filter(None, plan.objects)), plan.file_actions.foreign()
    parts = {obj.name for obj in plan.objects if obj}

    def rank(action: Action) -> tuple[bool, bool]:
        owners = [action.name.partition("|")[0], *(slot for *_, slot in compat.slots(action))]
        return parts.isdisjoint(owners), action.name != name

    named = (a for a in bpy.data.actions if name in _aliases(a.name, owner) and a not in foreign)
    return sorted(named, key=rank)
