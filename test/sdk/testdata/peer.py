"""Writes and reads topics with Confluent's Python client.

Standard input is one JSON job. The values that were read go to standard output, by topic.
"""

import json
import sys

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format
from schemalog.v1.watch_pb2 import Event


def serializer(registry, case):
    conf = {"schema.id.serializer": header_schema_id_serializer} if case["header"] else {}
    if case["format"] == "avro":
        return AvroSerializer(registry, case["schema"], conf=conf)
    if case["format"] == "json":
        return JSONSerializer(case["schema"], registry, conf=conf)
    write = ProtobufSerializer(Event, registry, conf=conf)
    return lambda value, context: write(json_format.ParseDict(value, Event()), context)


def deserializer(registry, case):
    if case["format"] == "avro":
        return AvroDeserializer(registry)
    if case["format"] == "json":
        return JSONDeserializer(None, schema_registry_client=registry)
    read = ProtobufDeserializer(Event, schema_registry_client=registry)
    return lambda data, context: json_format.MessageToDict(read(data, context))


def write(job):
    registry = SchemaRegistryClient({"url": job["writeURL"]})
    producer = Producer({"bootstrap.servers": job["brokers"]})
    for case in job["write"]:
        context = SerializationContext(case["topic"], MessageField.VALUE, [])
        data = serializer(registry, case)(case["value"], context)
        producer.produce(case["topic"], data, headers=context.headers)
    if producer.flush(60):
        sys.exit("some records were not delivered")


def read(job):
    registry = SchemaRegistryClient({"url": job["readURL"]})
    cases = {case["topic"]: case for case in job["read"]}
    consumer = Consumer({"bootstrap.servers": job["brokers"], "group.id": "unused", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0) for topic in cases])
    values = {}
    while len(values) < len(cases):
        record = consumer.poll(60)
        if record is None or record.error():
            sys.exit(f"read only {list(values)}: {record and record.error()}")
        context = SerializationContext(record.topic(), MessageField.VALUE, record.headers())
        values[record.topic()] = deserializer(registry, cases[record.topic()])(record.value(), context)
    consumer.close()
    return values


if __name__ == "__main__":
    job = json.load(sys.stdin)
    write(job)
    json.dump(read(job), sys.stdout)
