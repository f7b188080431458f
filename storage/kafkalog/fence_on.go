//go:build !nofence

package kafkalog

// fenceEnabled is false only in the build that shows the fault suite to be able to fail.
const fenceEnabled = true
