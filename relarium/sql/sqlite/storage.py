"""The type of a SQLite column, in which any row may hold a value of any kind."""

import re

import polars as pl


def storage_class(name: str) -> str:
    """A value's storage class, or `long` for an integer that a double may not hold."""
    is_long = f"typeof({name}) = 'integer' AND {name} NOT BETWEEN {-(2**53)} AND {2**53}"
    return f"CASE WHEN {is_long} THEN 'long' ELSE typeof({name}) END"


def common_type(storages: set[str], declared: str) -> pl.DataType:
    storages = storages or {_affinity(declared.lower())}
    if storages <= {"integer", "long"}:
        return pl.Int64()
    if storages <= {"integer", "real"}:
        return pl.Float64()
    return pl.Binary() if "blob" in storages else pl.String()


def _affinity(declared: str) -> str:
    if "int" in declared or "bool" in declared:
        return "integer"
    if re.search("real|floa|doub|numeric|decimal", declared):
        return "real"
    return "blob" if "blob" in declared else "text"


def base_type(declared: str) -> str:
    name = declared.partition("(")[0].strip().lower()
    return {"timestamp": "datetime", "decimal_text": "decimal", "numeric": "decimal"}.get(
        name, name
    )
