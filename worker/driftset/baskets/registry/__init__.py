"""Avro, Protobuf and JSON Schema records, through a Confluent Schema Registry."""
