"""An equation's text as TeX that LaTeX, MathJax and KaTeX all read alike.

A name can hold any character, so the text has no grammar to parse. Instead, what is plainly mathematics is picked
out: numbers, brackets, powers, and operators with a space on each side. All the rest is set as text.
"""

import re
import unicodedata
from collections.abc import Iterator

from glmkit.report.text import printable

_TOKENS = re.compile(
    r"""(?P<level>(?<=[\w)])\[[^\]]*\])
    | (?P<condition>\ \ if\ )
    | (?P<power>\ \*\*\ |\*\*(?=[\w(-])|\ ?\^\ ?(?=[\d(-]))
    | (?P<operator>\ (?:[-+*/=<>]|[<>=!]=)\ |(?<![^\s(^*])-(?=[\w(.]))
    | (?P<function>(?:np\.)?(?:exp|log|sinh?|cosh?|tanh?|arctan|max|min)(?=\()|I(?=\())
    | (?P<number>\d+(?:\.\d+)?(?:e[-+]\d+)?(?![\w%]))
    | (?P<bracket>[()])
    | (?P<word>(?:np\.)?\w+|.)""",
    re.VERBOSE,
)
_OPERATORS = {"*": r"\cdot", "<=": r"\le", ">=": r"\ge", "!=": r"\ne", "==": "="}
_GREEK = """
    alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau upsilon varphi
    chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
"""
_LETTERS = {
    **{letter: "\\" + name for letter, name in zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)},
    # TeX has no name for a Greek letter that looks like a Latin one.
    **{letter: rf"\mathrm{{{latin}}}" for letter, latin in zip("αβεζηικμνορτχ".upper(), "ABEZHIKMNOPTX", strict=True)},
    "\N{GREEK SMALL LETTER OMICRON}": "o",
}
_ACCENTS = {"\u0301": "acute", "\u0300": "grave", "\u0308": "ddot", "\u0342": "tilde", "\u0304": "bar"}
_SIGNS = "le ge ne approx equiv infty surd partial sum prod int in propto Delta sim cdot leftrightarrow prime"


def _composed() -> Iterator[tuple[str, str]]:
    """Greek letters with accents or in other forms, and subscripts and superscripts, from their parts in Unicode."""
    for character in map(chr, [*range(0x370, 0x400), *range(0x1F00, 0x20A0), 0x2126]):
        base, *marks = list(unicodedata.normalize("NFKD", character))
        tex = _LETTERS.get(base) or base.replace("\N{MINUS SIGN}", "-")
        if position := {"<sub>": "_", "<super>": "^"}.get(unicodedata.decomposition(character).partition(" ")[0]):
            if tex.isascii():
                yield character, f"{{}}{position}{{{tex}}}"
        elif base in _LETTERS and all(mark in _ACCENTS for mark in marks):
            for mark in marks:
                tex = rf"\{_ACCENTS[mark]}{{{tex}}}"
            yield character, tex


MATHEMATICAL = {
    **dict(_composed()),
    **{sign: "\\" + name for sign, name in zip("≤≥≠≈≡∞√∂∑∏∫∈∝∆\u223c⋅↔\u2032", _SIGNS.split(), strict=True)},
    "\N{MINUS SIGN}": "-",
}
"""Characters that are common in names, and that pdfLaTeX can set only as mathematics."""
# The renderers disagree on escapes inside \text, so these characters are set outside it.
_SYMBOLS = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "<>|"},
    **{character: f"{{{tex}}}" for character, tex in MATHEMATICAL.items()},
    "\\": r"{\backslash}",
    "~": r"{\sim}",
    "^": r"\hat{\ }",
}
_SPECIAL = re.compile(f"([{re.escape(''.join(_SYMBOLS))}])")
_SCIENTIFIC_BASE = re.compile(r"\b\d[\d.]*e[-+]\d+(?= ?(\*\*|\^))")
_LINE = 70


def typeset(equation: str) -> str:
    r"""The equation, with long sums broken into lines.

    >>> print(typeset("y = 2e-05 * x^2"))
    \text{y} = 2 \times 10^{-5} \cdot \text{x}{}^{2}
    """
    lines = [line for text in equation.split("\n") for line in _broken(_typeset_tokens(_tokens(printable(text))))]
    if len(lines) == 1:
        return lines[0]
    return r"\begin{aligned}" + r" \\ ".join(f"& {line}" for line in lines) + r"\end{aligned}"


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    """Each token's kind and its characters, with the parts of a name joined up."""
    name = ""
    for token in _TOKENS.finditer(_SCIENTIFIC_BASE.sub(r"(\g<0>)", line)):
        if token.lastgroup in ("level", "word"):
            name += token[0].removeprefix("np.")
            continue
        if name:
            yield "name", name
        name = ""
        yield str(token.lastgroup), token[0].strip()
    if name:
        yield "name", name


def _typeset_tokens(tokens: Iterator[tuple[str, str]], bracketed: bool = False) -> Iterator[str]:
    """The TeX of each token, up to the end of the line or of the bracket that they are in."""
    for kind, token in tokens:
        yield _typeset_token(kind, token, tokens)
        if bracketed and token == ")":
            return


def _typeset_token(kind: str, token: str, rest: Iterator[tuple[str, str]]) -> str:
    if kind == "bracket":
        return token + "".join(_typeset_tokens(rest, bracketed=True)) if token == "(" else token
    if kind == "power":
        # The empty group spares TeX a double superscript, where one power follows another.
        return f"{{}}^{{{_exponent(rest)}}}"
    if kind == "condition":
        return r" \quad \text{if } "
    if kind == "operator":
        return f" {_OPERATORS.get(token, token)} "
    if kind == "function":
        return "" if token == "I" else "\\" + token.removeprefix("np.")
    if kind == "number":
        mantissa, _, exponent = token.partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else token
    return "".join(_SYMBOLS.get(part) or rf"\text{{{part}}}" for part in _SPECIAL.split(token) if part)


def _exponent(tokens: Iterator[tuple[str, str]]) -> str:
    kind, token = next(tokens, ("name", ""))
    tex = _typeset_token(kind, token, tokens)
    if kind in ("operator", "function"):
        return tex + _exponent(tokens)
    return tex[1:].removesuffix(")") if token == "(" else tex


def _broken(fragments: Iterator[str]) -> list[str]:
    lines = [""]
    for tex in fragments:
        if tex in (" + ", " - ") and len(re.sub(r"\\\w+|[{}]", "", lines[-1])) > _LINE:
            lines.append(r"\qquad {}")
        lines[-1] += tex
    return lines
