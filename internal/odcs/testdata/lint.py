"""Lint each contract with datacontract-cli, and print the verdicts and the first one as Avro."""

import json
import sys

from datacontract.data_contract import DataContract


def problems(path: str) -> list[str]:
    run = DataContract(data_contract_file=path).lint()
    if run.has_passed():
        return []
    return [str(check.reason) for check in run.checks] or ["failed"]


def main(paths: list[str]) -> None:
    avro = DataContract(data_contract_file=paths[0]).export("avro")
    json.dump({"problems": [problems(path) for path in paths], "avro": avro}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
