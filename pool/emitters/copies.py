"""Find the shots that came along with a copied or linked emitter, but without their take.

The collection of an emitter's bake points at the emitter. Blender keeps that pointer right in a
Full Copy of the scene, and when both are duplicated, appended or linked together.
"""

from bpy.types import Collection, Object, Scene

from ..blender import datablocks
from ..blender.datablocks import PART_KEY
from ..errors import Message
from ..storage import points
from ..storage.take_record import EMITTER_KEY, TakeRecord


def of(obj: Object, scene: Scene) -> list[Collection]:
    """Return the collections of the scene that show the shots of an emitter which has no bake."""
    if (record := TakeRecord.of_emitter(obj)) and record.collection:
        return []
    emitters = datablocks.existing([obj, getattr(obj.override_library, "reference", None)])
    # One user is the collection that it is in.
    if emitters == [obj] and obj.users < 2:
        return []
    found = [
        user
        for user in set().union(*datablocks.users(emitters, {"COLLECTION"}).values())
        if isinstance(user, Collection)
        and datablocks.get(user, EMITTER_KEY) in emitters
        and any(map(_is_shot, user.objects))
    ]
    shown = set(scene.collection.children_recursive) if found else set()
    return [collection for collection in found if collection in shown]


def set_aside(collection: Collection, obj: Object, scene: Scene) -> str:
    """Take copied shots out of the scene, and return a note of where they are kept.

    They are the user's, and nothing tells whether they were edited. So they are not deleted.
    """
    collection.use_fake_user = True
    collection.pop(EMITTER_KEY, None)
    for parent in (scene.collection, *scene.collection.children_recursive):
        if collection in parent.children.values():
            _move_others(collection, parent)
            parent.children.unlink(collection)
    message = (
        'The shots that were copied with "{}" have left the scene. '
        'They are kept in the collection "{}".'
    )
    return Message(message, obj.name, collection.name)


def _move_others(collection: Collection, parent: Collection) -> None:
    """Keep in the scene what the user has put among the shots."""
    for obj in set(collection.objects) - set(parent.objects):
        if not _is_shot(obj):
            parent.objects.link(obj)
    for child in set(collection.children) - set(parent.children):
        if datablocks.is_public(child):
            parent.children.link(child)


def _is_shot(obj: Object) -> bool:
    attributes = getattr(obj.data, "attributes", ())
    return datablocks.has(obj, PART_KEY) or points.FIRST.name in attributes
