// Package security tests real replicas from outside: who gets in, what the
// policy lets them do, secured Kafka, and the limits. It needs the build tag
// "integration", and SCHEMALOG_TEST_PYTHON naming a Python with confluent-kafka.
package security
