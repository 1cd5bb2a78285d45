"""The image's health check: exits with 0 if this container's /readyz answers 200.

TLS may be turned on by a flag, a variable or a file, so both schemes are tried. The HTTP port never
asks for a client certificate, even with --client-ca.
"""

import os
import ssl
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection

port = int(os.environ.get("ONSET_HTTP_PORT") or 8080)
# The certificate is for the service's public name, and nothing secret is sent.
unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE

for connection in (
    HTTPConnection("127.0.0.1", port),
    HTTPSConnection("127.0.0.1", port, context=unverified),
):
    with closing(connection), suppress(OSError, HTTPException):
        connection.request("GET", "/readyz")
        status = connection.getresponse().status
        sys.exit(0 if status == 200 else f"/readyz answers {status}")
sys.exit(f"nothing answers HTTP on port {port}; if it is another, set ONSET_HTTP_PORT")
