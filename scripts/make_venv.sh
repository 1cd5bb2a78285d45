#!/bin/sh
# Usage: make_venv.sh DIR
# Makes a virtual environment with $PYTHON, or else the first supported Python on the PATH.
set -eu

[ -x "$1/bin/pip" ] && exit 0

for python in ${PYTHON:-python3 python3.13 python3.12 python3.11 python3.14}; do
    if "$python" -c 'import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
        2>/dev/null; then
        exec "$python" -m venv "$1"
    fi
done

echo "Onset needs Python 3.11 to 3.14 with venv (python3-venv on Debian): install one, or set PYTHON." >&2
exit 1
