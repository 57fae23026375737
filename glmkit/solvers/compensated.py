"""Sums of products to about twice the usual precision, from doubles alone (long double is not portable)."""

import numpy as np

from glmkit.arrays import Array


def _halves(x: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def exact_product(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded product and its rounding error, by Dekker's method."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def dot(a: Array, b: Array, axis: int) -> tuple[Array, Array]:
    """The sum of a * b along an axis, as a leading part and a small remainder."""
    products, errors = exact_product(a, b)
    # Adding and removing a large power of two rounds the products to a grid on which their sum is exact.
    bound = np.abs(products).max(axis=axis, keepdims=True) * (2 * products.shape[axis])
    grid = np.ldexp(1.0, np.frexp(bound)[1])
    leading = (products + grid) - grid
    return leading.sum(axis=axis), ((products - leading) + errors).sum(axis=axis)
