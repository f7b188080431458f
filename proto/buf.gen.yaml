# The plugins are the tool lines of go.mod, which pins their versions.
version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: .
    strategy: all
    opt:
      - paths=source_relative
      - grpc_api_configuration=gateway.yaml
  - local: [go, tool, protoc-gen-openapiv2]
    out: .
    strategy: all
    opt:
      - grpc_api_configuration=gateway.yaml
      - openapi_configuration=openapi.yaml
      - allow_merge=true
      - merge_file_name=api
      - simple_operation_ids=true
