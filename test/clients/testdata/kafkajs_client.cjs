// Uses a registry as npm's @kafkajs/confluent-schema-registry does, unchanged.
// Usage: node kafkajs_client.cjs WRITING_URL READING_URL
const assert = require("node:assert/strict");
const { SchemaRegistry, SchemaType } = require("@kafkajs/confluent-schema-registry");

const [writing, reading] = process.argv.slice(2).map((host) => new SchemaRegistry({ host, clientId: "billing" }));
const record = (name, fields) => JSON.stringify({ type: "record", name, namespace: "shop", fields });
const user = (idType) => record("User", [{ name: "id", type: idType }]);

async function roundTrip(subject, schema, value) {
  const { id } = await writing.register(schema, { subject });
  // This client leaves references out of a lookup, so a schema that has any does not parse.
  if (schema.references) await assert.rejects(reading.getRegistryIdBySchema(subject, schema), { status: 422 });
  else assert.equal(await reading.getRegistryIdBySchema(subject, schema), id);
  assert.equal(await reading.getLatestSchemaId(subject), id);
  const decoded = await reading.decode(await writing.encode(id, value));
  assert.deepEqual(JSON.parse(JSON.stringify(decoded)), value);
}

async function main() {
  await roundTrip("npm-avro", { type: SchemaType.AVRO, schema: user("int") }, { id: 1 });
  await roundTrip("npm-json", { type: SchemaType.JSON, schema: '{"type":"object","properties":{"id":{"type":"integer"}}}' }, { id: 2 });
  await roundTrip("npm-proto", { type: SchemaType.PROTOBUF, schema: 'syntax = "proto3"; package shop; message User { int32 id = 1; }' }, { id: 3 });
  await roundTrip("npm-team", {
    type: SchemaType.AVRO,
    schema: record("Team", [{ name: "lead", type: "shop.User" }]),
    references: [{ name: "shop.User", subject: "npm-avro", version: 1 }],
  }, { lead: { id: 4 } });
  await assert.rejects(writing.register({ type: SchemaType.AVRO, schema: user("string") }, { subject: "npm-avro" }), { status: 409 });
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
