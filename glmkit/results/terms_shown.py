"""Which coefficients a table or a plot shows, and what it calls them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from glmkit.core.estimates import Coefficient
from glmkit.errors import GlmkitError, did_you_mean, names_in
from glmkit.report.captions import Caption, level_text
from glmkit.report.labels import Labeller
from glmkit.results.fit import Fit

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Terms:
    """Coefficients' `captions` by name, in the order of the rows, with the `terms` that they belong to.

    `bases` are the base levels that are shown, each with the name of another level of its factor.
    """

    captions: Mapping[str, Caption]
    terms: Mapping[str, str] = field(default_factory=dict)
    bases: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, fit: Fit, base: bool = False) -> "Terms":
        design, captions = fit.estimates.design, fit.captions
        infos = [design.info, *(named.info for named in design.designs.values())]
        terms = {info.names[j]: term for info in infos for term, columns in info.terms.items() for j in columns}
        others = {term: Caption(term) for _, term in fit.estimates.coefficients if term not in captions}
        constant = {name: caption for name, caption in captions.items() if name == "Intercept"}
        slopes = {name: caption for name, caption in captions.items() if name != "Intercept"}
        shown = cls(slopes | others | constant, terms)
        for info in infos if base else []:
            for subterm in info.subterms:
                if len(subterm.factors) == 1 and (indicated := subterm.factors[0].indicated) is not None:
                    names = dict(zip(indicated.tolist(), info.names[subterm.start :], strict=False))
                    shown = shown._with_base(subterm.term, design.regressors[subterm.factors[0].name].levels, names)
        return shown

    def _with_base(self, term: str, levels: Sequence[object] | None, names: Mapping[int, str]) -> "Terms":
        """With the level that has no column among the `names` of the others, in its place."""
        base = next((i for i in range(len(levels or ())) if i not in names), None)
        if not levels or base is None or (neighbour := names.get(base - 1, names.get(1, ""))) not in self.captions:
            return self
        name, rows = f"{term}[T.{levels[base]}]", list(self.captions.items())
        caption = Caption(level_text(levels[base]), self.captions[neighbour].group)
        rows.insert(list(self.captions).index(neighbour) + (base > 0), (name, caption))
        return Terms(dict(rows), {**self.terms, name: term}, {**self.bases, name: neighbour})

    @classmethod
    def merged(cls, several: Sequence["Terms"]) -> "Terms":
        """Those of several models in the order that they first appear, with each factor's levels together."""
        groups: dict[str, dict[str, Caption]] = {}
        for each in several:
            for name, caption in each.captions.items():
                groups.setdefault(caption.group or name, {})[name] = caption
        captions = {name: caption for group in groups.values() for name, caption in group.items()}
        return cls(captions, {name: term for each in several for name, term in each.terms.items()})

    def base_levels(self, coefficients: Sequence[Coefficient]) -> list[Coefficient]:
        """The base levels, in each equation that has their factor."""
        bases = {neighbour: name for name, neighbour in self.bases.items()}
        return [Coefficient(equation, bases[term]) for equation, term in coefficients if term in bases]

    @cached_property
    def aliases(self) -> dict[str, set[str]]:
        """Each coefficient is known by its own name, by its caption and by its term, with or without any C()."""
        aliases = {}
        for name, caption in self.captions.items():
            title = caption.group or caption.label
            plain = ":".join(part.removeprefix("c.") for part in title.split("#"))
            aliases[name] = {name, title, plain, self.terms.get(name, name)}
        return aliases

    def chosen(self, keep: Names, drop: Names) -> "Terms":
        """Those that `keep` names, in its order, less those that `drop` names."""
        hidden = set(matching("drop", drop, self.aliases))
        wanted = self.captions if keep is None else matching("keep", keep, self.aliases)
        return replace(self, captions={name: self.captions[name] for name in wanted if name not in hidden})

    def labelled(self, labeller: Labeller) -> dict[str, Caption]:
        """The captions with labels in the place of names."""
        return {name: labeller.caption(name, each, self.terms.get(name, "")) for name, each in self.captions.items()}


def matching(option: str, patterns: Names, aliases: Mapping[str, Collection[str]]) -> list[str]:
    """The keys that have an alias among the patterns. In one that is no alias, * and ? are wildcards."""
    matches: list[str] = []
    for pattern in names_in(option, patterns):
        wildcard = re.compile(re.sub(r"(\\\*)+", ".*", re.escape(pattern)).replace(r"\?", "."), re.DOTALL)
        exact = [name for name, known in aliases.items() if pattern in known]
        if not (names := exact or [name for name, known in aliases.items() if any(map(wildcard.fullmatch, known))]):
            hint = did_you_mean(pattern, sorted({alias for known in aliases.values() for alias in known}))
            raise GlmkitError(f"{option}= names {pattern!r}, which none of the models has.{hint}")
        matches += names
    return list(dict.fromkeys(matches))
