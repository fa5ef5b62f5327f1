#!/usr/bin/env python3
"""Writes library/math/tables.h. Needs mpmath."""

import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

from mpmath import atan, bernoulli, chebyfit, cos, erf, erfc, exp, floor, gamma, ldexp, log, nint, pi, sin, sqrt
from mpmath import mp, mpf

mp.prec = 1400
Function = Callable[[mpf], mpf]


def parts(value: mpf, count: int = 2) -> list[float]:
    """Doubles that add up to the value, largest first."""
    return [float(value), *parts(value - float(value), count - 1)] if count else []


def coarse(value: mpf, *places: int) -> list[float]:
    """As `parts`, with the leading ones cut at these binary places, so that products with them are exact."""
    if not places:
        return [float(value)]
    first = ldexp(nint(ldexp(value, places[0])), -places[0])
    return [float(first), *coarse(value - first, *places[1:])]


def fit(function: Function, low: mpf, high: mpf, terms: int) -> list[mpf]:
    """A nearly minimax polynomial, lowest power first."""
    with mp.workprec(250):
        return chebyfit(function, [low, high], terms)[::-1]


def precise_fit(function: Function, low: mpf, high: mpf) -> list[float]:
    """The layout that `precise_polynomial` reads: two pairs, then doubles."""
    first, second, *rest = fit(function, low, high, 18)
    return [*parts(first), *parts(second), *map(float, rest)]


def lgamma_zeros() -> Iterable[mpf]:
    """Between two poles below -2, |gamma| falls from infinity to less than 1 and rises again."""
    yield from (mpf(1), mpf(2))
    with mp.workprec(250):
        for whole in range(2, 17):
            for pole in (-whole, -whole - 1):
                outside, inside = mpf(pole), -whole - mpf(0.5)
                for _ in range(230):
                    middle = (outside + inside) / 2
                    outside, inside = (middle, inside) if abs(gamma(middle)) > 1 else (outside, middle)
                yield inside


def scaled_erfc(x: mpf) -> mpf:
    return erfc(x) * exp(x * x)


def show(item: float | str | list) -> str:
    if isinstance(item, list):
        return "{" + ", ".join(map(show, item)) + "}"
    return item if isinstance(item, str) else "0" if item == 0 else item.hex()


def define(name: str, meaning: str, items: list) -> str:
    lines = textwrap.wrap(", ".join(map(show, items)), 112)
    return f"/* {meaning} */\n#define {name} \\\n    " + " \\\n    ".join(lines) + "\n"


def tables() -> Iterable[str]:
    reach = (pi / 4 + mpf(2) ** -20) ** 2
    yield define("HALF_PI", "pi/2, as a pair", parts(pi / 2))
    yield define("HALF_PI_PARTS", "pi/2; the first two parts have 33 bits", coarse(pi / 2, 32, 65))
    words = [f"0x{int(floor(ldexp(2 / pi, 32 * i))) % 2**32:08x}" for i in range(-2, 38)]
    yield define("TWO_OVER_PI_WORDS", "2/pi in base 2^32, after three words of zeros", words)
    sine = fit(lambda z: (sin(sqrt(z)) / sqrt(z) - 1) / z, 0, reach, 7)
    yield define("SINE_TERMS", "(sin x - x) / x^3 in x^2, up to pi/4", list(map(float, sine)))
    cosine = fit(lambda z: (cos(sqrt(z)) - 1 + z / 2) / z**2, 0, reach, 6)
    yield define("COSINE_TERMS", "(cos x - 1 + x^2/2) / x^4 in x^2, up to pi/4", list(map(float, cosine)))
    yield define("ARCTANGENTS", "atan(n/8) for n from 0 to 8", [parts(atan(mpf(n) / 8)) for n in range(9)])
    yield define("LN2", "ln 2, as a pair", parts(log(2)))
    yield define("LN2_PARTS", "ln 2; the first part has 36 bits", coarse(log(2), 36))
    yield define("LOG2_E", "1 / ln 2, as a pair", parts(1 / log(2)))
    yield define("LOG10_E", "1 / ln 10, as a pair", parts(1 / log(10)))
    yield define("POWERS_OF_TWO", "2^(n/32) for n from 0 to 31", [parts(2 ** (mpf(n) / 32)) for n in range(32)])
    logarithms = [coarse(log(mpf(64) / n), 36) for n in range(45, 92)]
    yield define("LOGARITHMS", "ln(64/n) for n from 45 to 91; the first parts are multiples of 2^-36", logarithms)
    yield define("ERF_TERMS", "erf(x) / x in x^2, below 1", precise_fit(lambda z: erf(sqrt(z)) / sqrt(z), 0, 1))
    centres = [mpf(n) / 4 for n in range(3, 16, 2)]
    pieces = [precise_fit(lambda t: scaled_erfc(centre + t), -0.25, 0.25) for centre in centres]
    yield define("ERFC_PIECES", "erfc(x) exp(x^2) from 0.5 to 4, about the middle of each half unit", pieces)
    tail = precise_fit(lambda u: scaled_erfc(1 / sqrt(u)) / sqrt(u), 0, mpf(1) / 16)
    yield define("ERFC_TAIL", "x erfc(x) exp(x^2) in 1/x^2, from 4 up", tail)
    yield define("HALF_LN_TWO_PI", "ln(2 pi) / 2, as a pair", parts(log(2 * pi) / 2))
    stirling = [float(bernoulli(2 * k) / (2 * k * (2 * k - 1))) for k in range(2, 13)]
    yield define("STIRLING_TERMS", "The coefficients of 1/x^3, 1/x^5, ... in Stirling's series", stirling)
    yield define("LGAMMA_ZEROS", "The zeros of lgamma above -17", [parts(zero, 3) for zero in lgamma_zeros()])


if __name__ == "__main__":
    heading = "/* Constants, written by generate_tables.py. Each list is an initialiser without its braces. */\n"
    (Path(__file__).parent / "library/math/tables.h").write_text("\n".join([heading, *tables()]))
