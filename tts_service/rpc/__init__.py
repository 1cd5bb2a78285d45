"""The gRPC face of the service: the only service code that sees protobuf."""
