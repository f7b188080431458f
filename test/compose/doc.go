// Package compose checks docker-compose.yml and the Dockerfile without a Docker
// engine, by running what they name as plain processes. It needs the build tag
// "integration", and docker-compose on the PATH.
package compose
