"""Giving the models of crowds back to their pools, or to the user's duplicates that draw them."""

from typing import Any

from bpy.types import ID, NodeTree

from ..blender import datablocks, nodes, scene_scan
from ..storage import points
from ..storage.crowd_record import CrowdRecord, ModelRecord
from ..storage.entries import PoolState, Status
from . import cache
from .trash import Trash


def release_spare(pool: PoolState, trash: Trash) -> None:
    """Tidy the noted crowds: cache their spare models, and forget those that are deleted."""
    keys, pool.spare_in = pool.spare_in, set()
    for crowd in filter(None, map(pool.record.crowd, sorted(keys))):
        if crowd.object is None:
            remove_crowd(pool, crowd, trash)
            continue
        rows, count = crowd.points(), crowd.model_count
        rows.hide_free(shown := rows.read(points.MODEL))
        used = rows.models_in_use(count, shown)
        models = crowd.models() if len(used) < count else []
        spare = [m for number, m in enumerate(models) if number not in used and m.entry is not None]
        spare = [model for model in spare if not model.has_poses]
        if spare and not shares_models(crowd):
            crowd.note_change_of_models()
            for model in spare:
                _release(pool, model)


def _release(pool: PoolState, model: ModelRecord) -> None:
    entry = pool.entries[Status.MODEL].get(model.entry)  # type: ignore[arg-type]
    model.entry = model.playback = None
    del model.poses
    if entry:
        cache.move_to_cache(entry, [list(filter(None, [model.collection]))] * len(entry.objects))


def _users(block: ID | None) -> set[ID]:
    return datablocks.users([block], datablocks.TYPES - {"TEXT"})[block] if block else set()


def has_other_users(crowd: CrowdRecord, block: ID | None) -> bool:
    """Say whether more uses a crowd's group or models than its object and its linked duplicates."""
    # The record and the modifier count one each, and finding more takes a pass over the file.
    if block is None or (block.users <= 2 and block in (crowd.nodes, crowd.collection)):
        return False
    return bool(_users(block) - {crowd.tree, *(m.id_data for m in crowd.modifiers())})


def shares_models(crowd: CrowdRecord) -> bool:
    """Say whether a duplicate with members of its own draws the same models."""
    return has_other_users(crowd, crowd.collection) or (
        not crowd.is_staged and has_other_users(crowd, crowd.tree)
    )


def hand_over(pool: PoolState, crowd: CrowdRecord) -> None:
    """Make the models of a crowd the user's, as they are."""
    for model in crowd.models():
        if entry := pool.entries[Status.MODEL].get(model.entry):  # type: ignore[arg-type]
            pool.erase(entry)
        model.collection = None


def remove_crowd(pool: PoolState, crowd: CrowdRecord, trash: Trash) -> None:
    """Delete a crowd. Models that a duplicate of it draws become the user's, as do added nodes."""
    obj, tree = crowd.stored_object, crowd.tree or crowd.nodes
    going = obj if obj and (crowd.object or not scene_scan.is_placed(obj)) else None
    readers = _users(crowd.collection)
    if tree in readers:
        readers = readers - {tree} | _users(tree)
    if readers - {going}:
        hand_over(pool, crowd)
    for model in crowd.models():
        _release(pool, model)
        trash.if_unused.append(model.collection)
    discard_group(tree, trash)
    trash.blocks.append(going)
    trash.if_unused += [crowd.mesh, crowd.nodes, crowd.collection, crowd.anchor, *crowd.extras]
    pool.record.remove_crowd(crowd)


def discard_group(tree: NodeTree | None, trash: Trash) -> None:
    """Throw away a crowd's own group with its stages, unless the user has added nodes."""
    if tree and _has_added_nodes(tree):
        tree.use_fake_user = True
    trash.if_unused.append(tree)
    for stage in nodes.subgroups(tree):
        keep_if_edited(stage)
    trash.if_unused += [stage for stage in nodes.shared_groups() if nodes.is_shared(stage)]


def keep_if_edited(stage: NodeTree) -> None:
    """Keep in the file a stage that the user has copied or added to."""
    if not nodes.is_shared(stage) and datablocks.is_local(stage):
        stage.use_fake_user = True


def _has_added_nodes(tree: Any) -> bool:
    # The nodes of a group without stages have labels.
    is_flat = not nodes.subgroups(tree)
    return not all(
        node.type in ("GROUP_INPUT", "GROUP_OUTPUT")
        or (node.type == "GROUP" and (not node.node_tree or nodes.shared_name(node.node_tree)))
        or (is_flat and node.label)
        for node in tree.nodes
    )
