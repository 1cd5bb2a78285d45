"""Code that the client shares with Onset's service, gateway and tools.

UNSTABLE: anything here may change in any release. Programs should use `onset` and `onset.v1`.

limits     the limits that the service and the gateway share
reasons    error reasons, their statuses, and turn outcomes
rpc        channel options, headers, and the asyncio streaming call
security   API keys and TLS
spans      a turn's spans on the calling side
"""
