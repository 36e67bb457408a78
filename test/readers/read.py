"""Reads the Parquet files in the arguments with pyarrow, and prints their fields and rows as JSON."""

import json
import sys

import pyarrow
import pyarrow.parquet


def texts(column):
    if pyarrow.types.is_binary(column.type):
        values = [None if v is None else v.hex() for v in column.to_pylist()]
    elif pyarrow.types.is_list(column.type):
        values = [None if v is None else "[" + ",".join(v) + "]" for v in column.to_pylist()]
    elif pyarrow.types.is_decimal(column.type):
        # Arrow's own cast would write a small number with an exponent.
        values = [None if v is None else format(v, "f") for v in column.to_pylist()]
    else:
        values = column.cast(pyarrow.string()).to_pylist()
    return ["NULL" if v is None else v for v in values]


def describe(path):
    file = pyarrow.parquet.ParquetFile(path)
    table = file.read()
    table.validate(full=True)
    return {
        "fields": [f"{f.name}: {f.type}{'' if f.nullable else ' not null'}" for f in table.schema],
        "rows": list(zip(*map(texts, table.columns))),
        "row_groups": file.num_row_groups,
        "codec": file.metadata.row_group(0).column(0).compression,
    }


json.dump([describe(path) for path in sys.argv[1:]], sys.stdout)
