// Package operations tests what an operator watches a registry with, on real Kafka:
// sightings, rollout, history, status, live backups, metrics and the alert rules.
package operations
