"""Runs the DuckDB statements in the first argument, and prints the last one's rows as JSON arrays of strings."""

import json
import sys

import duckdb

database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
result = database.sql(sys.argv[1])
texts = ", ".join(f"coalesce(#{i + 1}::VARCHAR, 'NULL')" for i in range(len(result.columns)))
json.dump(result.query("result", f"SELECT {texts} FROM result").fetchall(), sys.stdout)
