"""Describes a dataset in Croissant 1.0: a record set for each table, read from its Parquet file."""

from typing import Any
from urllib.parse import quote

from relarium.records import Dataset
from relarium.schema import Kind, Table
from relarium_webapp.datasets import find_dataset, find_schema
from relarium_webapp.offers import Offer, table_offers, whole_offers
from relarium_webapp.site import Site

Node = dict[str, Any]

_TERMS = (
    *("citeAs", "column", "extract", "field", "fileObject", "fileProperty", "fileSet", "format"),
    *("includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField", "path", "recordSet"),
    *("references", "regex", "repeated", "replace", "samplingRate", "separator", "source"),
    *("subField", "transform", "equivalentProperty"),
)
# It is spelt out, so that a reader has nothing to fetch.
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_TYPES = {
    Kind.INTEGER: "sc:Integer",
    Kind.DECIMAL: "sc:Float",
    Kind.FLOAT: "sc:Float",
    Kind.TIME: "sc:Text",  # It may be negative, or longer than a day.
    Kind.DATE: "sc:Date",
    Kind.DATETIME: "sc:DateTime",
    Kind.TEXT: "sc:Text",
    Kind.GEOMETRY: "sc:Text",
    Kind.BINARY: "sc:Text",  # Croissant has no type for bytes, and its readers give text as bytes.
}


def describe(site: Site, name: str, root: str, api: str) -> Node:
    """`root` and `api` are the site's public addresses."""
    dataset, schema = find_dataset(site, name), find_schema(site, name)
    tables = table_offers(dataset, schema, api)
    return _filled(
        {
            "@context": _CONTEXT,
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.0",
            **_about(dataset),
            "url": f"{root}/dataset/{_id(dataset.name)}",
            "distribution": [_file(o) for o in (*whole_offers(dataset, api), *tables.values())],
            "recordSet": [_records(schema.table(t), offer) for t, offer in tables.items()],
        }
    )


def _about(dataset: Dataset) -> Node:
    return {
        "name": dataset.name,
        "alternateName": dataset.title,
        "description": dataset.description or f"The relational database {dataset.title}.",
        "keywords": [word for word in ("relational database", dataset.domain) if word],
        "license": dataset.licence,
        "citeAs": dataset.credit,
        "datePublished": dataset.published_at.date().isoformat(),
        # Croissant wants a semantic version, whose build part may hold a hash.
        "version": f"1.0.0+{dataset.version}",
    }


def _file(offer: Offer) -> Node:
    return {
        "@type": "cr:FileObject",
        "@id": _id(offer.file.name, ending=True),
        "name": _id(offer.file.name, ending=True),
        "contentUrl": offer.pinned,
        "contentSize": f"{offer.file.size} B",
        "encodingFormat": offer.media_type,
        "sha256": offer.file.sha256,
    }


def _records(table: Table, offer: Offer) -> Node:
    fields = [
        {
            "@type": "cr:Field",
            "@id": _id(table.name, column.name),
            "name": column.name,
            "description": column.comment or column.sql_type,
            "dataType": _TYPES[column.kind],
            "source": {
                "fileObject": {"@id": _id(offer.file.name, ending=True)},
                "extract": {"column": column.name},
            },
        }
        for column in table.columns
    ]
    return _filled(
        {
            "@type": "cr:RecordSet",
            "@id": _id(table.name),
            "name": table.name,
            "description": _foreign_keys(table),
            "key": [{"@id": _id(table.name, column)} for column in table.primary_key],
            "field": fields,
        }
    )


def _foreign_keys(table: Table) -> str:
    """In words: given `references`, mlcroissant fails on a cycle and loses rows along a chain."""
    return " ".join(
        f"({', '.join(key.columns)}) refers to {key.parent} ({', '.join(key.parent_columns)})."
        for key in table.foreign_keys
    )


def _id(*names: str, ending: bool = False) -> str:
    """Only a file's identifier holds a dot, so none can equal a table's."""
    path = "/".join(quote(name, safe="") for name in names)
    return path if ending else path.replace(".", "%2E")


def _filled(node: Node) -> Node:
    return {name: value for name, value in node.items() if value}
