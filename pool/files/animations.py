"""Putting the clips that an importer has made in order."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Action

from ..blender import compat, datablocks, keyed
from ..blender.datablocks import SUFFIX

# The name of a take in a binary FBX file, after its length, and in a text one.
_BINARY_TAKE = re.compile(rb"S.\0\0\0([^\0]*)\0\x01AnimStack", re.DOTALL)
_TEXT_TAKE = re.compile(rb'"AnimStack::([^"]*)"')
# Blender 4 cuts a name to 63 bytes, and further to make room for a number.
_CUT_NAME = 56


@contextmanager
def at_rest() -> Iterator[None]:
    """Undo what the first clip does to a model when an importer evaluates it.

    Otherwise a part that only this clip keys would keep that pose in all the others.
    """
    began = datablocks.clock()
    rest: keyed.Values = {}

    def note(*_arguments: object) -> None:
        if any(action.session_uid > began for action in bpy.data.actions):
            rest.update(keyed.values(datablocks.made_since(began)) | rest)

    handlers: Any = bpy.app.handlers
    handlers.depsgraph_update_pre.append(note)
    try:
        yield
    finally:
        handlers.depsgraph_update_pre.remove(note)
    keyed.put_back(rest)


def stash_takes(path: Path, began: int) -> None:
    """Put each take of an FBX file on muted NLA tracks of its name, as the glTF importer does.

    Its actions are loose, and named by the importer, which numbers and cuts those names.
    """
    made = sorted(datablocks.made_since(began), key=lambda block: block.session_uid)
    actions = [block for block in made if isinstance(block, Action)]
    blocks = [block for block in made if hasattr(block, "animation_data")]
    takes = _takes_of(path) if actions else {}
    waiting: dict[ID, list[str]] = {}
    for action in actions:
        for block, handle in _owners(action, blocks):
            # The importers make their actions in the order of the takes.
            own = waiting.setdefault(block, list(takes))
            if take := next((take for take in own if _is_of(action, block, take)), None):
                own.remove(take)
                track = block.animation_data_create().nla_tracks.new()
                strip = track.strips.new(takes[take], int(action.curve_frame_range[0]), action)
                compat.assign_action(strip, action, handle)
                track.name, track.mute = takes[take], True


def _takes_of(path: Path) -> dict[str, str]:
    """Return the name of the clip for each take. Blender writes "Armature|Run" for "Run"."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = _BINARY_TAKE.findall(data) or _TEXT_TAKE.findall(data)
    takes = [name.decode(errors="replace") for name in found]
    # And its glTF importer used to call that action "Run_Armature".
    short = [t.rpartition("|")[2].removesuffix(f"_{t.partition('|')[0]}") for t in takes]
    pairs = zip(takes, short, strict=True)
    return {take: name if short.count(name) == 1 else take for take, name in pairs}


def _owners(action: Action, blocks: list[ID]) -> Iterator[tuple[ID, int]]:
    """Yield what each slot animates. One importer names the slot so, and the other the action."""
    for handle, id_type, slot in compat.slots(action):
        path = next((curve.data_path for curve in compat.fcurves(action, handle)), "")
        fitting = [block for block in blocks if id_type in (block.id_type, "")]
        named = [block for block in fitting if block.name == slot]
        for block in named or [b for b in fitting if action.name.startswith(f"{b.name}|")]:
            with suppress(ValueError):
                block.path_resolve(path)
                yield block, handle
                break


def _is_of(action: Action, owner: ID, take: str) -> bool:
    """Say whether the action is named for the take, maybe after its owner and before its layer."""
    name = SUFFIX.sub("", action.name)
    is_cut = len(name.encode()) >= _CUT_NAME
    return any(
        name == SUFFIX.sub("", whole)
        or name.startswith(f"{whole}|")
        or (is_cut and whole.startswith(name))
        for whole in (take, f"{owner.name}|{take}")
    )
