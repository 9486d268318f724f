"""Panels, lists, menus and translations. Only their buttons and fields change the file."""

from typing import Any

import bpy

from ..operators import messages
from . import (
    active_object,
    clips,
    emitter,
    emitter_status,
    members,
    menus,
    panels,
    pool_list,
    status,
    tables,
    takes,
    trajectories,
    zh_hans,
)

classes = [
    cls
    for module in (menus, pool_list, panels, members, clips, emitter, active_object, takes, tables)
    for cls in module.classes
]
_factory: Any = bpy.utils.register_classes_factory
_register_classes, _unregister_classes = _factory(classes)


def register() -> None:
    _register_classes()
    menus.register()
    trajectories.register()
    catalogue = {
        (context, english): chinese
        for english, chinese in zh_hans.STRINGS.items()
        for context in ("*", "Operator", messages.CONTEXT)
    }
    bpy.app.translations.register(__name__, {"zh_HANS": catalogue})


def unregister() -> None:
    trajectories.unregister()
    emitter_status.unregister()
    status.unregister()
    bpy.app.translations.unregister(__name__)
    menus.unregister()
    _unregister_classes()
