# `buf generate` writes the stubs of the Go and Python examples. See docs/other-languages.md.
version: v2
inputs:
  - directory: proto
    paths:
      - proto/amp/gateway/v1
plugins:
  - local: protoc-gen-go
    out: examples/go/gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: examples/go/gen
    opt: paths=source_relative
  - protoc_builtin: python
    out: examples/python
  - local: grpc_python_plugin
    out: examples/python
