"""The parts of a formula: `y ~ x + (1 | g) | effects | endogenous ~ instruments`."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from glmkit.errors import FormulaError, shortened
from glmkit.formula.text import STRING, backticked, has_parameters, translate, unquote

PartName = Literal["effects", "instruments", "random"]

_QUOTED = re.compile(rf"{STRING}|`[^`]*`")
_BAR = r"(?<!\|)\|(?!\|)"
_BRACKETED_TERM = re.compile(r"([~+])\s*\((_+)\)(?=\s*(?:[-+]|$))")
_PYTHON_WORD = re.compile(r"\b(?:and|or|not|if|else)\b")
_NAMES = r"[\w.`]+(?:[\s+]+[\w.`]+)*"
_FOREIGN_INSTRUMENTS = re.compile(rf"(?:\s*[+|]\s*|\s+|(?<=~))[(\[]\s*({_NAMES})\s*[=~]\s*({_NAMES})\s*[)\]]")
_FIXEST_FACTOR = re.compile(r"(?<![\w.])i\(\s*(\w+)\s*(?:,\s*([A-Za-z_][\w.]*)\s*)?(?:,\s*(?:ref\s*=\s*)?([^()]+))?\)")


class Effect(NamedTuple):
    """An absorbed effect for each combination of the `groups`, and a slope in each of the `slopes`. Both hold code."""

    groups: tuple[str, ...]
    slopes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        slopes = f"[{', '.join(self.slopes)}]" if self.slopes else ""
        return unquote(":".join(self.groups) + slopes)

    @property
    def as_factor(self) -> str:
        """The same columns as terms of a main formula."""
        factor = ":".join(f"C({code})" for code in self.groups)
        return backticked(" + ".join([factor, *(f"{factor}:{slope}" for slope in self.slopes)]))


class RandomTerm(NamedTuple):
    """The text of the `terms` that vary by each combination of the `groups`, which hold code."""

    terms: str
    groups: tuple[str, ...]
    correlated: bool = True

    @property
    def name(self) -> str:
        """The name of its grouping."""
        return unquote(":".join(self.groups))


class FormulaParts(NamedTuple):
    """`main` is the text of a plain formula. `endogenous` and `instruments` are the text of right sides, or empty."""

    main: str
    effects: tuple[Effect, ...] = ()
    endogenous: str = ""
    instruments: str = ""
    random: tuple[RandomTerm, ...] = ()

    def refuse_others(self, takes: Collection[PartName], model: str) -> None:
        """Raise if there is a part that the model does not take."""
        disjunction = 'For "or", write I(a | b).'
        if self.effects and "effects" not in takes:
            names = " + ".join(effect.name for effect in self.effects)
            factors = " + ".join(effect.as_factor for effect in self.effects)
            raise FormulaError(
                f"{model} takes no absorbed effects (| {names}). For fixed effects, put {factors} first. {disjunction}"
            )
        if self.instruments and "instruments" not in takes:
            raise FormulaError(
                f"{model} takes no instruments (| {self.endogenous} ~ {self.instruments}). Use a model that does."
            )
        if self.random and "random" not in takes:
            terms = " + ".join(f"({term.terms} {'|' if term.correlated else '||'} {term.name})" for term in self.random)
            advice = "They are fitted only in a linear model with the normal family. Leave them out, or use that model."
            raise FormulaError(f"{model} takes no random effects {terms}. {advice} {disjunction}")


@lru_cache(maxsize=256)
def split(text: str) -> FormulaParts:
    """The parts of a formula. In a curve with parameters in braces, | is arithmetic.

    >>> split("y ~ x | firm:year | p ~ z")[:4]
    ('y ~ x', (Effect(groups=('firm', 'year'), slopes=()),), 'p', 'z')
    """
    if "|" not in text or has_parameters(text):
        return FormulaParts(text)
    translate(text)  # refuses a text that is too long, or has an open backtick
    main, *others = _sections(text)
    main, random = _without_random_terms(main)
    endogenous = instruments = ""
    if others and "~" in _outline(others[-1]):
        endogenous, instruments, *surplus = _cut(others.pop(), "~", text)
        if surplus:
            raise FormulaError(f"{shortened(text)!r} has a third ~. Write it as in 'y ~ x | p + q ~ z1 + z2'.")
    if len(others) > 1:
        raise FormulaError(
            f"{shortened(text)!r} has too many parts. Join the effects with +, and put any instruments last, "
            "as in 'y ~ x | firm + year | p ~ z'."
        )
    if others and (advice := foreign_spelling(text)) and re.search(r"[~=]|\bi\(", others[0]):
        raise FormulaError(advice)
    effects = [_effect(term, text) for section in others if section != "0" for term in _cut(section, r"\+", text)]
    return FormulaParts(main, tuple(dict.fromkeys(effects)), endogenous, instruments, random)


def with_absorbed(text: str, term: str, groups: str) -> str | None:
    """The formula with one of its terms moved among the absorbed effects, or None if it has no such term."""
    parts = split(text)
    response, _, right = parts.main.partition("~")
    terms = _cut(right, r"\+", text)
    others = [each for each in terms if "".join(each.replace("`", "").split()) != "".join(term.split())]
    if len(others) == len(terms):
        return None
    sections = _sections(text)[1:]
    instruments = [sections.pop()] if parts.instruments else []
    return " | ".join(
        [f"{response.strip()} ~ {' + '.join(others) or 1}", " + ".join([*sections, groups]), *instruments]
    )


def sides_of_bar(text: str) -> tuple[str, str] | None:
    """The text before and after the bar, unread, if the formula has just one and no instruments."""
    sections = _sections(text) if "|" in text else []
    return (sections[0], sections[1]) if len(sections) == 2 and "~" not in _outline(sections[1]) else None


def foreign_spelling(text: str) -> str:
    """Advice on instruments or factors that are written for Stata or fixest, or nothing."""
    if match := _FOREIGN_INSTRUMENTS.search(text):
        rest = (text[: match.start()] + text[match.end() :]).strip()
        rest = f"{rest} 1" if rest.endswith("~") else rest
        endogenous, instruments = (" + ".join(re.findall(r"(?:`[^`]*`|[\w.])+", side)) for side in match.groups())
        return f"Instruments go in the last part of the formula. Write {f'{rest} | {endogenous} ~ {instruments}'!r}."
    if _FIXEST_FACTOR.search(text):
        return f"A factor is written with C(), not i(). Write {_FIXEST_FACTOR.sub(_as_factor, text)!r}."
    return ""


def _as_factor(match: re.Match[str]) -> str:
    name, partner, base = match.groups()
    factor = f"C({name}, Treatment({base.strip()}))" if base else f"C({name})"
    return f"{factor}:{partner}" if partner else factor


def _outline(text: str) -> str:
    """The text with _ for each character that is inside brackets, quotes or backticks."""
    text = _QUOTED.sub(lambda match: "_" * len(match[0]), text)
    depths = accumulate((character in "([{") - (character in ")]}") for character in text)
    return "".join(
        "_" if depth > (character in "([{") else character for character, depth in zip(text, depths, strict=True)
    )


def _pieces(text: str, separators: list[re.Match[str]], formula: str) -> list[str]:
    edges = [0, *(edge for separator in separators for edge in separator.span()), len(text)]
    pieces = [text[start:stop].strip() for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    if not all(pieces):
        raise FormulaError(f"{shortened(formula)!r} has an operator with nothing on one side. Add a term, or drop it.")
    return pieces


def _cut(text: str, separator: str, formula: str) -> list[str]:
    """The text cut at each separator that is outside brackets and quotes."""
    return _pieces(text, list(re.finditer(separator, _outline(text))), formula)


def _sections(text: str) -> list[str]:
    """The text cut at each bar on the right side, unless it is inside Python such as `a if b | c else d`."""
    outline = _outline(text)
    start = outline.find("~") % (len(text) + 1)
    python = [term.span() for term in re.finditer(r"[^-+~:*/]+", outline) if _PYTHON_WORD.search(term[0])]
    bars = re.compile(_BAR).finditer(outline, start)
    return _pieces(text, [bar for bar in bars if not any(a <= bar.start() < b for a, b in python)], text)


def _without_random_terms(main: str) -> tuple[str, tuple[RandomTerm, ...]]:
    kept, random, position = [], list[RandomTerm](), 0
    for match in _BRACKETED_TERM.finditer(_outline(main)):
        inside = main[slice(*match.span(2))]
        outline = _outline(inside)
        if "|" in outline and not _PYTHON_WORD.search(outline):
            random += _random_terms(inside, "||" not in outline, main)
            kept += [main[position : match.start()].rstrip(), " ~ 1" if match[1] == "~" else ""]
            position = match.end()
    return "".join([*kept, main[position:]]), tuple(random)


def _random_terms(text: str, correlated: bool, formula: str) -> list[RandomTerm]:
    """One term, or one for each depth of a nesting: a/b is a and a:b."""
    terms, grouping, *surplus = _cut(text, r"\|\|?", formula)
    if surplus or "+" in _outline(grouping):
        raise FormulaError(f"({text}) has more than one grouping. Write a term for each, as in (1 | a) + (1 | b).")
    nesting = accumulate(_groups(level, formula) for level in _cut(grouping, "/", formula))
    return [RandomTerm(terms, groups, correlated) for groups in nesting]


def _effect(text: str, formula: str) -> Effect:
    if "~" in _outline(text):
        raise FormulaError(f"In {shortened(formula)!r}, put the instruments last, as in 'y ~ x | firm | p ~ z'.")
    if not (brackets := re.search(r"\[(_+)\]$", _outline(text))):
        return Effect(_groups(text, formula))
    groups, slopes = text[: brackets.start()], text[slice(*brackets.span(1))]
    if slopes.startswith("["):
        raise FormulaError(f"In {text}, a slope cannot be absorbed without its effect. Write {groups}{slopes}.")
    return Effect(_groups(groups, formula), tuple(map(translate, _cut(slopes, "[,+]", formula))))


def _groups(text: str, formula: str) -> tuple[str, ...]:
    """The code of each variable in a:b."""
    outline = _outline(text)
    if re.search(r"[\^#*]", outline):
        combined = ":".join(_cut(text, r"[\^#*]+", formula))
        raise FormulaError(f"For a group for each combination, write {combined} in place of {text}.")
    if re.search(r"[-/<>=%&|]|^\(|^[\d.]+$", outline):
        raise FormulaError(
            f"{text} follows a |, where a column of groups is needed. Arithmetic goes inside I(), "
            'and so does "or", as in I((x > 1) | (z > 1)).'
        )
    return tuple(dict.fromkeys(map(translate, _cut(text, ":", formula))))
