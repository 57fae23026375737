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


def in_prose(value: float, digits: int = 4) -> str:
    """A number as a sentence would have it, to so many significant digits.

    >>> in_prose(10492.3), in_prose(0.00001234), in_prose(2.5e9), in_prose(3e-20)
    ('10,490', '0.00001234', '2.5 billion', '3 x 10^-20')
    """
    rounded = float(f"{value:.{digits}g}")
    if not math.isfinite(rounded):
        return "an undefined number" if math.isnan(rounded) else f"{'under -' if rounded < 0 else 'over '}10^308"
    mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
    power = int(exponent)
    if not -8 <= power < 15:
        return f"{float(mantissa):g} x 10^{power}"
    if power >= 6:
        return f"{rounded / 1000 ** (power // 3):g} {['million', 'billion', 'trillion'][power // 3 - 2]}"
    text = f"{rounded + 0.0:,.{max(digits - 1 - power, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
