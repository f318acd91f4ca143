"""Produce records with confluent-kafka's Avro serializer, and print what came of it as JSON.

The job comes on standard input. Each record is also read back, by a
deserializer with a client of its own that knows only what the message carries.
"""

import json
import sys
from typing import Any

from confluent_kafka import Producer
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext


def registry(job: dict[str, Any]) -> Any:
    return SchemaRegistryClient(
        {"url": job["registry"], "basic.auth.user.info": "python:" + job["token"]}
    )


def produce(job: dict[str, Any]) -> list[str]:
    settings = {"auto.register.schemas": not job.get("only_look_up")}
    if job.get("guid_in_header"):
        settings["schema.id.serializer"] = header_schema_id_serializer
    serialize = AvroSerializer(registry(job), job["schema"], conf=settings)
    deserialize = AvroDeserializer(registry(job))
    producer = Producer({"bootstrap.servers": job["kafka"]})
    read_back = []
    for record in job["records"]:
        context = SerializationContext(job["topic"], MessageField.VALUE, [])
        message = serialize(record, context)
        producer.produce(job["topic"], message, headers=context.headers)
        read_back.append(json.dumps(deserialize(message, context), default=str))
    if producer.flush(60):
        raise TimeoutError("Kafka did not take every record")
    return read_back


def main() -> None:
    try:
        print(json.dumps({"read_back": produce(json.load(sys.stdin))}))
    except SchemaRegistryError as refusal:
        print(
            json.dumps({"code": refusal.error_code, "message": refusal.error_message})
        )


if __name__ == "__main__":
    main()
