"""Numbers as Stata prints them."""

import math


def general(value: float | None, width: int = 9) -> str:
    """Stata's %w.0g, unpadded: w - 2 digits, with no leading or trailing zeros.

    >>> general(-0.003263), general(3597.05), general(1.16e-08), general(2997187000.0, 11)
    ('-.003263', '3597.05', '1.16e-08', '2.9972e+09')
    """
    if value is None or not math.isfinite(value):
        return "."
    if value == 0:
        return "0"
    digits = width - 2
    size = abs(float(f"{value:.{digits}g}"))
    if not 1e-5 <= size < 10**digits:
        return f"{value:.{max(width - 7, 1)}e}"
    text = f"{value:.{digits - (len(str(int(size))) if size >= 1 else 0)}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return text.replace("0.", ".", 1) if size < 1 else text


def fixed(value: float | None, decimals: int) -> str:
    """Stata's %w.df, which turns to an exponent where the digits would not fit."""
    if value is None or not math.isfinite(value):
        return "."
    return f"{value:.{decimals}f}" if abs(value) < 1e8 else f"{value:.1e}"


def count(value: float) -> str:
    """A count, with commas."""
    return f"{value:,.0f}"
