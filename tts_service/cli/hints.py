"""What to do at the command line about a call that failed."""

from onset.errors import OnsetError
from onset.transport.reasons import Reason

# gRPC tells these apart only in its message. The first match counts.
_BY_WORDING = {
    "http1.x server": "That port speaks HTTP: give the gRPC port, or put http:// in front.",
    "valid HTTP response": "Give a gRPC port as HOST:PORT, and a gateway with TLS as https://.",
    "WRONG_VERSION_NUMBER": "That port does not speak TLS.",
    "CERTIFICATE_VERIFY_FAILED": "Give the server's CA with --server-ca.",
    "Connection refused": "Is `onset serve` running there?",
    "failed to connect": "If the server has TLS, give --server-ca, and perhaps --client-cert.",
}


def with_advice(error: OnsetError) -> str:
    advice = _advice(error)
    return f"{error}. {advice}" if advice else str(error)


def _advice(error: OnsetError) -> str | None:
    if error.reason == Reason.BAD_KEY:
        return "This command takes its key from ONSET_API_KEY or --api-key."
    if error.reason == Reason.NOT_READY:
        return next((a for words, a in _BY_WORDING.items() if words in error.message), None)
    return None
