//go:build nofence

package kafkalog

// fenceEnabled is false here: batches carry no producer ID, so the broker
// accepts a deposed leader's. Never run this build outside the fault suite.
const fenceEnabled = false
