"""What post-estimation returns: plain numbers, tuples and pandas objects that also print as Stata prints them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from glmkit.arrays import Array
from glmkit.core.estimates import CovarianceInfo
from glmkit.core.keywords import checks_arguments
from glmkit.errors import GlmkitError
from glmkit.inference.hypotheses import Statistic
from glmkit.report import coefficients, office
from glmkit.report.captions import Caption
from glmkit.report.elements import Element, Facts, Grid
from glmkit.report.numbers import fixed
from glmkit.report.report import Report, binary_file


@dataclass(frozen=True, repr=False)
class Test(Report):
    """A test. Its statistic is F(`df`, `df_resid`), or chi2(`df`) if `df_resid` is None."""

    __test__ = False

    statistic: float
    df: int
    df_resid: float | None
    p_value: float

    @classmethod
    def of(
        cls,
        test: Statistic,
        heading: Sequence[str],
        prefix: str = "",
        padded: bool = False,
        first: Sequence[tuple[str, str]] = (),
    ) -> Self:
        """The test under its heading and some `first` facts. Stata's `test` has its degrees of freedom `padded`."""
        value, df, df_resid = test
        name = "chi2" if df_resid is None else "F"
        counts = [(each, width) for each, width in [(df, 3), (df_resid, 5)] if each is not None]
        degrees = [f"{round(each, 2):{width if padded else ''}}" for each, width in counts]
        figure = f"{fixed(value, 2)}  " if padded else fixed(value, 2)
        pairs = [*first, (f"{prefix}{name}({', '.join(degrees)})", figure), (f"Prob > {name}", fixed(test.p_value, 4))]
        facts = aligned(pairs, 20, 10) if padded else aligned(pairs)
        return cls([Facts(heading), facts], float(value), df, df_resid, test.p_value)


@dataclass(frozen=True, repr=False)
class Estimate(Report):
    """One quantity, with its test against 0 and its interval. It has a `df` if that differs among estimates."""

    estimate: float
    std_error: float
    statistic: float
    p_value: float
    lower: float
    upper: float
    df: float | None = None


@dataclass(frozen=True, repr=False)
class Inverse(Report):
    """The x behind a y. The standard error is the delta method's."""

    estimate: float
    std_error: float
    lower: float
    upper: float


class _Shown:
    """Data that shows itself as its `report`."""

    report: Report

    def showing(self, *elements: Element) -> Self:
        object.__setattr__(self, "report", Report(elements))
        return self

    def __repr__(self) -> str:
        return repr(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def _export(self, name: str, arguments: tuple[object, ...], options: Mapping[str, object]) -> Any:
        return getattr(self.report, name)(*arguments, **options)

    def to_text(self, *arguments: object, **options: object) -> Any:
        """The table with no row hidden, returned or written to a path."""
        return self._export("to_text", arguments, options)

    def to_html(self, *arguments: object, **options: object) -> Any:
        """The table, returned or written to a path."""
        return self._export("to_html", arguments, options)

    def to_latex(self, *arguments: object, **options: object) -> Any:
        """The table, returned or written to a path. It takes `caption=` and `label=`."""
        return self._export("to_latex", arguments, options)

    def to_markdown(self, *arguments: object, **options: object) -> Any:
        """The table, returned or written to a path."""
        return self._export("to_markdown", arguments, options)

    def to_docx(self, *arguments: object, **options: object) -> Any:
        """Write the table to a path, as a Word document."""
        return self._export("to_docx", arguments, options)

    def to_excel(self, *arguments: object, **options: object) -> Any:
        """Write the table to a path, as an Excel workbook."""
        return self._export("to_excel", arguments, options)


class Number(_Shown, float):
    """A float, which prints as one inside other text."""

    __str__ = float.__repr__


class Range(_Shown, tuple[float, float]):
    """A pair, whose ends are also `lower` and `upper`."""

    @property
    def lower(self) -> float:
        return self[0]

    @property
    def upper(self) -> float:
        return self[1]


class _ShownUntilChanged(_Shown):
    """A pandas object. Once it is changed in place, it prints as any other does, and so does all made from it."""

    _metadata: Any = ["_name", "report", "_original"]  # noqa: RUF012
    _original: object = None

    def showing(self, *elements: Element) -> Self:
        object.__setattr__(self, "_original", self._plain().copy())
        return super().showing(*elements)

    def _plain(self) -> Any:
        return pd.DataFrame(self) if isinstance(self, pd.DataFrame) else pd.Series(self)

    def _is_unchanged(self) -> bool:
        return bool(self._plain().equals(self._original))

    def _export(self, name: str, arguments: tuple[object, ...], options: Mapping[str, object]) -> Any:
        """Any option that ours lacks, such as `index=` or an open file, is pandas' and gets its export."""
        plain = pd.DataFrame(self._plain())
        paths = [*arguments, *(value for option, value in options.items() if option == "path")]
        # An ExcelWriter is also a path.
        are_paths = all(isinstance(each, str | os.PathLike) and not isinstance(each, pd.ExcelWriter) for each in paths)
        is_ours = are_paths and len(paths) <= 1 and options.keys() <= {"path", "caption", "label"}
        if hasattr(plain, name) and not (is_ours and self._is_unchanged()):
            return checks_arguments(getattr(plain, name))(*arguments, **options)
        if not self._is_unchanged():
            raise GlmkitError(f"This frame has been changed, so it has no table. Write gk.table(frame).{name}(...).")
        if name == "to_excel" and paths and options.keys() <= {"path"}:
            return office.write_excel(self.report.elements, binary_file(os.fspath(paths[0])), _in_full(plain))  # type: ignore[call-overload]
        return super()._export(name, arguments, options)

    def __repr__(self) -> str:
        return super().__repr__() if self._is_unchanged() else repr(self._plain())

    def _repr_html_(self) -> str:
        return super()._repr_html_() if self._is_unchanged() else pd.DataFrame(self._plain()).to_html(max_rows=60)


def _in_full(frame: pd.DataFrame) -> list[list[object]]:
    """The heading and the rows of a frame, with its labels as text and its missing values as None."""
    labels = [list(map(str, key if isinstance(key, tuple) else [key])) for key in frame.index]
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    heading: list[object] = [*(str(name or "") for name in frame.index.names), *map(str, frame.columns)]
    return [heading, *(names + row for names, row in zip(labels, values, strict=True))]


class Frame(_ShownUntilChanged, pd.DataFrame):  # type: ignore[misc]  # pandas marks to_excel as final
    """A frame that prints as Stata's table."""


class Series(_ShownUntilChanged, pd.Series):  # type: ignore[misc]
    """A Series that prints as Stata's table."""


def aligned(pairs: Sequence[tuple[str, str]], label_width: int = 0, value_width: int = 0) -> Facts:
    """Lines of `label = value` with the labels against the signs."""
    width = max(label_width, *(len(label) for label, _ in pairs))
    return Facts([(label.rjust(width), value) for label, value in pairs], value_width=value_width)


def numbered(lines: Sequence[str]) -> list[str]:
    """Hypotheses as Stata lists them."""
    return [f" ({i:2})  {line}" for i, line in enumerate(lines, 1)]


def estimates_grid(
    columns: Mapping[str, Array],
    captions: Sequence[Caption],
    errors: CovarianceInfo,
    level: float,
    stub: str,
    title: str,
) -> Grid:
    """Estimates in the layout of a table of coefficients."""
    cells = (
        coefficients.figures(columns, i) if known else coefficients.remarked(".", "not estimable")
        for i, known in enumerate(pd.notna(columns["estimate"]))
    )
    body = coefficients.grouped(zip(captions, cells, strict=True))
    return coefficients.grid(coefficients.head(stub, errors, level, title), [body], errors)
