"""Stubs generated from the contract in `protos/onset/v1`."""
