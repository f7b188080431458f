"""Registers and reads a schema with confluent-kafka. Arguments: a subject, and the client's settings as JSON."""

import json
import sys

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

subject, settings = sys.argv[1], json.loads(sys.argv[2])
try:
    schema_id = SchemaRegistryClient(settings).register_schema(subject, Schema('"string"', "AVRO"))
    print(SchemaRegistryClient(settings).get_schema(schema_id).schema_str)
except SchemaRegistryError as refusal:
    print(refusal.http_status_code)
