"""Translating text that has names and numbers in it.

`pool/` words its messages in English for scripts. Here one is matched against the translated
templates, in which `{}` stands for each value.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from bpy.app import translations

# Outside this context Blender's own translation of a word wins, such as the vector for "Normal".
CONTEXT = "Prefab Pool"

_patterns: list[tuple[re.Pattern[str], str]] = []


def learn(templates: Iterable[str]) -> None:
    # The most specific first.
    ordered = sorted((text for text in templates if "{}" in text), key=len, reverse=True)
    _patterns[:] = [
        (re.compile("(.*?)".join(map(re.escape, text.split("{}"))), re.DOTALL), text)
        for text in ordered
    ]
    _match.cache_clear()


@lru_cache(maxsize=256)
def _match(text: str) -> tuple[str, tuple[str, ...]]:
    for pattern, template in _patterns:
        if found := pattern.fullmatch(text):
            return template, found.groups()
    return text, ()


def _translate(text: str, lookup: Callable[[str, str], Any]) -> str:
    template, values = _match(text)
    translated: str = lookup(template, CONTEXT)
    if not values or translated == template:
        return translated if not values else text
    # What stands in quotes is the user's name for something. The rest may be a phrase of ours.
    quoted = [before.endswith('"') for before in template.split("{}")]
    return translated.format(
        *(
            v if is_name else _translate(v, lookup)
            for v, is_name in zip(values, quoted, strict=False)
        )
    )


def label(text: str) -> str:
    return _translate(text, translations.pgettext_iface)


def report(text: str) -> str:
    return _translate(text, translations.pgettext_rpt)
