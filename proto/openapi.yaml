openapiOptions:
  file:
    - file: schemalog/v1/common.proto
      option:
        info:
          title: schemalog
          version: v1
          description: >-
            The unary calls of the gRPC API, as JSON. Percent-encode a subject in a path.
            An error is a google.rpc.Status whose details hold a schemalog.v1.Error.
