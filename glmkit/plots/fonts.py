"""Fonts for text that matplotlib's own font cannot draw, such as Chinese, Japanese and Korean."""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The three languages share characters but draw them differently, so each has its own fonts on Linux, macOS and Windows.
_PREFERRED = {
    "HANGUL": ("Noto Sans CJK KR", "Apple SD Gothic Neo", "Malgun Gothic"),
    "HIRAGANA KATAKANA": ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic"),
    "CJK": ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei"),
}


def use_fonts_for_text(ax: "Axes") -> None:
    """Give the axes' text further fonts to fall back on, if it needs any. matplotlib's settings are left alone."""
    from matplotlib.text import Text

    legend = ax.get_legend()
    texts = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts, *(legend.findobj(Text) if legend else [])]
    ticks = [tick.label1 for axis in (ax.xaxis, ax.yaxis) for tick in axis.majorTicks]
    written = "".join(text.get_text() for text in [*texts, *ticks])
    if written.isascii():
        return
    families = tuple(ax.xaxis.label.get_fontfamily())
    added, missing = _fallbacks(families, frozenset(filter(str.isprintable, written)))
    if added:
        for text in texts:
            text.set_fontfamily([*families, *added])
        ax.tick_params(labelfontfamily=[*families, *added])
    if missing:
        warnings.warn(
            f"No installed font has {''.join(sorted(missing)[:8])!r}, so the plot shows boxes. Install Noto Sans CJK "
            "for Chinese, Japanese and Korean (on Debian and Ubuntu, the package fonts-noto-cjk), or the Noto font of "
            "another script, and then restart Python.",
            stacklevel=2,
        )


@lru_cache(maxsize=64)
def _fallbacks(families: tuple[str, ...], characters: frozenset[str]) -> tuple[list[str], set[str]]:
    """The families to add, and the characters that none has."""
    missing = set(characters)
    for family in families:
        missing -= _drawn(family, missing)
    added = []
    for family in _installed(missing) if missing else []:
        if drawn := _drawn(family, missing):
            added.append(family)
            missing = missing - drawn
        if not missing:
            break
    return added, missing


def _drawn(family: str, characters: Iterable[str]) -> set[str]:
    from matplotlib import font_manager

    try:
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
    except (OSError, RuntimeError):
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _installed(characters: set[str]) -> Iterator[str]:
    """Families with the likeliest first. matplotlib's list is a cache, so fonts installed since it was made follow."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in characters}
    preferred = [name for key, names in _PREFERRED.items() if scripts & set(key.split()) for name in names]

    def listed(regular: bool) -> list[str]:
        # The Last Resort font has a box for every character.
        fonts = [font for font in fontManager.ttflist if "lastresort" not in font.name.replace(" ", "").lower()]
        upright = {font.name for font in fonts if font.weight in (400, "normal") and font.style == "normal"}
        names = upright if regular else {font.name for font in fonts} - upright
        return [*(name for name in preferred if name in names), *sorted(names, key=lambda n: ("Sans" not in n, n))]

    yield from listed(regular=True)
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):  # not a font that matplotlib can read
            fontManager.addfont(path)
    yield from listed(regular=True)
    yield from listed(regular=False)
