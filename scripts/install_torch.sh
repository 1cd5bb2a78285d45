#!/bin/sh
# Usage: install_torch.sh VENV
# On Linux, PyPI's torch is a CUDA build of about 3 GB. Where that would be of no use, and pip has
# not been told where to look, this installs the 200 MB CPU build first.
set -eu

[ "$(uname -s)" = Linux ] || exit 0
nvidia-smi -L 2>/dev/null | grep -q GPU && exit 0
# Not `grep -q`: pip prints an error if its reader leaves early.
"$1/bin/pip" config list | grep -E 'index-url|find-links|no-index' >/dev/null && exit 0

# Its dependencies come from PyPI with the rest.
"$1/bin/pip" install -q --no-deps -c constraints.txt torch \
    --index-url https://download.pytorch.org/whl/cpu ||
    echo "The CPU build of torch could not be fetched, so PyPI's larger one is used." >&2
