"""gRPC calls, credentials and spans, shared with Onset's gateway and tools. Not a stable API."""
