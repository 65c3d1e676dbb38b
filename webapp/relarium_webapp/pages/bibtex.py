"""A citation of one version of a dataset."""

import re

from relarium.records import Dataset
from relarium_webapp.exports import latex_text


def bibtex(dataset: Dataset, address: str) -> str:
    source = f"Source: {dataset.credit.rstrip('.')}. " if dataset.credit else ""
    note = f"{source}Database {dataset.name}, version {dataset.version}"
    fields = {
        # The inner braces keep a style from changing the title's case.
        "title": f"{{{latex_text(dataset.title)}}}",
        "howpublished": "Relarium",
        "year": str(dataset.published_at.year),
        "url": address,
        "note": latex_text(note),
    }
    lines = "".join(f"  {name:<12} = {{{value}}},\n" for name, value in fields.items())
    return f"@misc{{relarium-{re.sub('[^A-Za-z0-9]+', '-', dataset.name)},\n{lines}}}"
