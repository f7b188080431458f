"""Uses a registry as PyPI's confluent-kafka does, unchanged.

Usage: confluent_kafka_client.py BROKERS PRODUCER_URL CONSUMER_URL PREFIX
"""
import importlib
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import (
    Rule, RuleKind, RuleMode, RuleSet, Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.schema_registry.rules.cel.cel_executor import CelExecutor
from confluent_kafka.serialization import MessageField, SerializationContext, SerializationError

BROKERS, PRODUCER_URL, CONSUMER_URL, PREFIX = sys.argv[1:]

ID, NAME = {"name": "id", "type": "int"}, {"name": "name", "type": "string"}
EMAIL = {"name": "email", "type": ["null", "string"], "default": None}
ANN = {"id": 1, "name": "Ann"}
JSON_USER = json.dumps({"title": "User", "type": "object", "properties": {"id": {"type": "integer"}, "name": {"type": "string"}}})
PROTOS = {
    "place.proto": 'syntax = "proto3"; package shop; message Place { string city = 1; }',
    "order.proto": """syntax = "proto3"; package shop;
        import "place.proto"; import "google/protobuf/timestamp.proto";
        message First { int32 n = 1; }
        message Order {
          int32 id = 1; Place place = 2; map<string, int64> counts = 3; google.protobuf.Timestamp at = 4;
          optional string note = 5; oneof payment { string card = 6; bool cash = 7; }
        }""",
}


def avro(*fields, name="User"):
    return json.dumps({"type": "record", "name": name, "fields": fields})


def compile_protos():
    with tempfile.TemporaryDirectory() as folder:
        for name, text in PROTOS.items():
            Path(folder, name).write_text(text)
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", *PROTOS], cwd=folder, check=True)
        sys.path.insert(0, folder)
        return importlib.import_module("order_pb2")


orders = compile_protos()


class Client(unittest.TestCase):
    def setUp(self):
        self.topic = f"{PREFIX}-{self._testMethodName}"
        self.subject = self.topic + "-value"
        self.writing = SchemaRegistryClient({"url": PRODUCER_URL})
        self.reading = SchemaRegistryClient({"url": CONSUMER_URL})

    def context(self, headers=None):
        return SerializationContext(self.topic, MessageField.VALUE, [] if headers is None else headers)

    def through_kafka(self, serializer, value, deserializer):
        """Produces one message and returns what a consumer makes of it, and its headers."""
        context, delivered = self.context(), []
        producer = Producer({"bootstrap.servers": BROKERS})
        producer.produce(self.topic, serializer(value, context), headers=context.headers,
                         on_delivery=lambda error, message: delivered.append((error, message.partition(), message.offset())))
        producer.flush(60)
        [(error, partition, offset)] = delivered
        self.assertIsNone(error)
        consumer = Consumer({"bootstrap.servers": BROKERS, "group.id": self.topic, "enable.auto.commit": False, "fetch.wait.max.ms": 20})
        consumer.assign([TopicPartition(self.topic, partition, offset)])
        message = consumer.poll(60)
        consumer.close()
        return deserializer(message.value(), self.context(message.headers())), dict(message.headers() or [])

    def assertArrives(self, serializer, value, deserializer):
        self.assertEqual(self.through_kafka(serializer, value, deserializer)[0], value)

    def order(self):
        return orders.Order(id=7, place={"city": "Oslo"}, counts={"a": 2}, at={"seconds": 5}, note="", cash=True)

    def test_avro(self):
        self.assertArrives(AvroSerializer(self.writing, avro(ID, NAME)), ANN, AvroDeserializer(self.reading))

    def test_json_schema(self):
        self.assertArrives(JSONSerializer(JSON_USER, self.writing), ANN, JSONDeserializer(None, schema_registry_client=self.reading))

    def test_protobuf_with_imports(self):
        self.assertArrives(ProtobufSerializer(orders.Order, self.writing), self.order(),
                           ProtobufDeserializer(orders.Order, schema_registry_client=self.reading))
        self.assertEqual([ref.subject for ref in self.reading.get_latest_version(self.subject).schema.references], ["place.proto"])
        for conf in ({}, {"use.latest.version": True}):
            # A client caches the text in a reply to register, then reads it as a descriptor, so each side has its own.
            writing, reading = (SchemaRegistryClient({"url": url}) for url in (PRODUCER_URL, CONSUMER_URL))
            registered = ProtobufSerializer(orders.Order, writing, {"auto.register.schemas": False, **conf})
            self.assertArrives(registered, self.order(), ProtobufDeserializer(orders.Order, schema_registry_client=reading))

    def test_optional_field_is_added_and_retyping_is_refused(self):
        old = AvroSerializer(self.writing, avro(ID, NAME))
        old(ANN, self.context())
        self.writing.register_schema(self.subject, Schema(avro(ID, NAME, EMAIL), "AVRO"))
        read, _ = self.through_kafka(old, ANN, AvroDeserializer(self.reading, avro(ID, NAME, EMAIL)))
        self.assertEqual(read, {**ANN, "email": None})
        with self.assertRaises(SchemaRegistryError) as refused:
            self.writing.register_schema(self.subject, Schema(avro({"name": "id", "type": "string"}, NAME, EMAIL), "AVRO"))
        self.assertEqual((refused.exception.http_status_code, refused.exception.error_code), (409, 40901))
        self.assertIn("User.id", refused.exception.error_message)

    def test_avro_references(self):
        self.writing.register_schema(self.topic + "-user", Schema(avro(ID, NAME), "AVRO"))
        team = Schema(avro({"name": "lead", "type": "User"}, name="Team"), "AVRO", [SchemaReference("User", self.topic + "-user", 1)])
        self.assertArrives(AvroSerializer(self.writing, team), {"lead": ANN}, AvroDeserializer(self.reading))

    def test_json_schema_references(self):
        self.writing.register_schema(self.topic + "-user", Schema(JSON_USER, "JSON"))
        text = json.dumps({"title": "Team", "type": "object", "properties": {"lead": {"$ref": "user.json"}}})
        team = Schema(text, "JSON", [SchemaReference("user.json", self.topic + "-user", 1)])
        self.assertArrives(JSONSerializer(team, self.writing), {"lead": ANN}, JSONDeserializer(None, schema_registry_client=self.reading))

    def test_auto_registration_off(self):
        def serializer():
            return AvroSerializer(SchemaRegistryClient({"url": PRODUCER_URL}), avro(ID, NAME), conf={"auto.register.schemas": False})

        with self.assertRaises(SchemaRegistryError) as missing:
            serializer()(ANN, self.context())
        self.assertEqual(missing.exception.error_code, 40401)
        self.reading.register_schema(self.subject, Schema(json.dumps(json.loads(avro(ID, NAME)), indent=2, sort_keys=True), "AVRO"))
        self.assertArrives(serializer(), ANN, AvroDeserializer(self.reading))

    def test_latest_version(self):
        for fields in ([ID, NAME], [ID, NAME, EMAIL]):
            self.writing.register_schema(self.subject, Schema(avro(*fields), "AVRO"))
        latest = AvroSerializer(self.writing, conf={"auto.register.schemas": False, "use.latest.version": True})
        self.assertArrives(latest, {**ANN, "email": "a@x"}, AvroDeserializer(self.reading))

    def test_guid_in_a_header(self):
        value = {"id": 1, "name": "Annabel"}
        serializer = AvroSerializer(self.writing, avro(ID, NAME), conf={"schema.id.serializer": header_schema_id_serializer})
        read, headers = self.through_kafka(serializer, value, AvroDeserializer(self.reading))
        self.assertEqual(read, value)
        self.assertEqual(headers["__value_schema_id"].hex(), "01" + self.reading.get_latest_version(self.subject).guid.replace("-", ""))

    def test_cel_rule(self):
        CelExecutor.register()
        rule = Rule("named", "", RuleKind.CONDITION, RuleMode.WRITE, "CEL", None, None, "message.name != ''", None, None, False)
        self.reading.register_schema(self.subject, Schema(avro(ID, NAME), "AVRO", [], None, RuleSet(None, [rule])))
        serializer = AvroSerializer(self.writing, conf={"auto.register.schemas": False, "use.latest.version": True})
        self.assertArrives(serializer, ANN, AvroDeserializer(self.reading))
        with self.assertRaises(SerializationError):
            serializer({"id": 1, "name": ""}, self.context())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], warnings="ignore")
