"""Writes the same 3,000 payments with fastavro, in each codec and in several shapes.

The arguments are the event's schema, as JSON, and a folder. The ids in each file start with its name.
"""

import copy
import json
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import fastavro

Record = dict[str, Any]


def payments(name: str) -> list[Record]:
    return [
        {
            "id": f"{name}-{n}",
            "at": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=n),
            "qty": n,
            "fee": Decimal(n) / 100 if n % 2 else None,
            "unit": "kg",
        }
        for n in range(3000)
    ]


def as_spark_writes(schema: Record) -> Record:
    """Every field may be null, the record has Spark's name, and here the fields are also in another order and one is left out."""
    fields = [field for field in reversed(schema["fields"]) if field["name"] != "unit"]
    types = {field["name"]: field["type"] for field in fields}
    types |= {"qty": "int", "fee": types["fee"][1]}
    return {"type": "record", "name": "topLevelRecord", "fields": [{"name": name, "type": [t, "null"]} for name, t in types.items()]}


def main() -> None:
    schema, folder = json.loads(sys.argv[1]), Path(sys.argv[2])

    def write(name: str, written: Record, records: list[Record], codec: str = "deflate") -> None:
        with open(folder / f"{name}.avro", "wb") as file:
            fastavro.writer(file, copy.deepcopy(written), records, codec=codec)

    for codec in ("null", "deflate", "bzip2", "xz"):
        write(codec, schema, payments(codec), codec)
    write("spark", as_spark_writes(schema), payments("spark"), "xz")
    with_null = payments("hole")
    with_null[2500]["qty"] = None
    write("hole", as_spark_writes(schema), with_null)
    with open(folder / "encoded.json", "w", encoding="utf-8") as text:
        fastavro.json_writer(text, schema, payments("encoded"))


if __name__ == "__main__":
    main()
