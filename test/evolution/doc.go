// Package evolution runs the commands of docs/evolution.md as a user would,
// against the binary. Its tests need the build tag "integration".
package evolution
