"""Panels, lists, menus and translations. They draw, and never write to the file."""

from typing import Any

import bpy

from ..operators import messages
from . import emitter, menus, panels, pool_list, status, zh_hans

classes: tuple[Any, ...] = (*menus.classes, *pool_list.classes, *panels.classes, *emitter.classes)


def register() -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
    menus.register()
    catalogue = {
        (context, english): chinese
        for english, chinese in zh_hans.STRINGS.items()
        for context in ("*", "Operator", messages.CONTEXT)
    }
    bpy.app.translations.register(__name__, {"zh_HANS": catalogue})


def unregister() -> None:
    status.unregister()
    bpy.app.translations.unregister(__name__)
    menus.unregister()
    for cls in reversed(classes):
        bpy.utils.unregister_class(cls)
