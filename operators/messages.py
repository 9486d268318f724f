"""Translating text, also that with names and numbers in it."""

from collections.abc import Callable

from bpy.app import translations

from ..pool.errors import Message

# Outside this context Blender's own translation of a word wins, such as the vector for "Normal".
CONTEXT = "Prefab Pool"


def _translate(text: str, lookup: Callable[[str, str], str | None]) -> str:
    if not isinstance(text, Message) or not text.values:
        return lookup(text, CONTEXT) or text
    values = (_translate(v, lookup) if isinstance(v, Message) else v for v in text.values)
    return _translate(text.template, lookup).format(*values)


def label(text: str) -> str:
    return _translate(text, translations.pgettext_iface)


def report(text: str) -> str:
    return _translate(text, translations.pgettext_rpt)
