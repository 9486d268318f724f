"""Pieces that several panels draw."""

import blf
from bpy.types import Context, Panel, UILayout

from ..operators import messages


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pool"


def width(context: Context, text: str) -> float:
    """How many pixels wide a label is."""
    preferences = context.preferences
    blf.size(0, preferences.ui_styles[0].widget.points * preferences.system.ui_scale)
    return float(blf.dimensions(0, text)[0])  # type: ignore[index]


def paragraph(layout: UILayout, context: Context, text: str, icon: str = "NONE") -> None:
    """A label that wraps at the width of the sidebar."""
    scale = context.preferences.system.ui_scale
    room = context.region.width - (70 if icon == "NONE" else 92) * scale
    lines = [""]
    for character in messages.label(text):
        lines[-1] += character
        if width(context, lines[-1].rstrip()) > room:
            # At the last space, or in Chinese anywhere.
            line = lines.pop()
            head, space, tail = line.rpartition(" ")
            lines += [head, tail] if space and character.isascii() else [line[:-1], character]
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(lines):
        shown = icon if number == 0 or icon == "NONE" else "BLANK1"
        column.label(text=line.strip(), icon=shown, translate=False)


def figure(layout: UILayout, name: str, value: object) -> None:
    """A name and its value, aligned like a property."""
    split = layout.split(factor=0.6)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=name)
    split.label(text=str(value), translate=False)
