"""Numbers and names as the pages write them."""

import math
from urllib.parse import quote


def count(number: int) -> str:
    return f"{number:,}"


def size(number: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if number < 999.5:
            return f"{number:.3g} {unit}"
        number /= 1000
    return f"{number:,.1f} TB"


def score(value: float) -> str:
    """Four significant digits, with no exponent unless the value is extreme."""
    if value and not 1e-3 <= abs(value) < 1e12:
        return f"{value:.3e}"
    whole_digits = math.floor(math.log10(abs(value))) + 1 if abs(value) > 1 else 0
    return f"{value:,.{max(0, 4 - whole_digits)}f}"


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="")
