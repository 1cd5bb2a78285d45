"""The gateway's gRPC side: channels to the replicas, the DNS resolver and failover."""
