#!/bin/sh
# Usage: generate_stubs.sh VENV OUT_DIR
set -eu
PATH="$1/bin:$PATH" python -m grpc_tools.protoc -I protos \
    --python_out="$2" --grpc_python_out="$2" --mypy_out="quiet:$2" --mypy_grpc_out="quiet:$2" \
    protos/onset/v1/tts.proto
