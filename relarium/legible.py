"""Names from a database, and shares, as the terminal and the pages write them."""


def legible(text: str, longest: int | None = None) -> str:
    """Control characters are spelt out. A long text loses its middle, since its ends tell most."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if longest is not None and len(text) > longest:
        end = (longest - 1) // 2
        text = f"{text[: longest - 1 - end]}…{text[len(text) - end :]}"
    return text if text.strip() else repr(text)


def percent(share: float) -> str:
    """Only none and all are written as 0% and 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
