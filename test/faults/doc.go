// Package faults checks the promises of docs/guarantees.md with real processes
// on real Kafka. Its tests need the build tag "integration".
package faults
