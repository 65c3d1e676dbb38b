"""Makes a name from someone's database fit to show."""


def legible(text: str, longest: int | None = None) -> str:
    """Control characters are spelt out. A long text loses its middle, since its ends tell most."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    if longest is not None and len(text) > longest:
        end = (longest - 1) // 2
        text = f"{text[: longest - 1 - end]}…{text[len(text) - end :]}"
    return text if text.strip() else repr(text)
