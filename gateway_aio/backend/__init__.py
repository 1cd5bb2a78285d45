"""The gateway's gRPC connection to the replicas."""
