// Package proto holds the definition of schemalog's gRPC API. The Go code
// generated from it is in schemalog/v1.
//
// To regenerate it, run "go generate ./proto" with buf on the PATH.
package proto

import _ "embed" // for the OpenAPI description

//go:generate buf generate

// OpenAPI describes the JSON form of the API, served under /api/v1.
//
//go:embed api.swagger.json
var OpenAPI string
