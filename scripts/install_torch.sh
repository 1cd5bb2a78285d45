#!/bin/sh
# Usage: install_torch.sh VENV [BUILD]
# On Linux, PyPI's torch is a CUDA 13 build of about 3 GB, which needs driver 580 and a Turing or
# newer card. Where that would be of no use, and pip has not been told where to look, this first
# installs the 200 MB CPU build, or one for CUDA 12. BUILD is cpu, cu126 or cu129.
set -eu

pip="$1/bin/pip"

build_for_this_machine() {
    [ "$(uname -s)" = Linux ] || return 0
    # Not `grep -q`: pip prints an error if its reader leaves early.
    "$pip" config list | grep -E 'index-url|find-links|no-index' >/dev/null && return 0
    nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null |
        awk -F, '/^[0-9]/ && !driver { driver = $1 + 0; card = $2 + 0 }
            END {
                if (!driver) print "cpu"
                else if (driver < 580 && card >= 10) print "cu129"
                else if (driver < 580 || card < 7.5) print "cu126"
            }'
}

build="${2:-$(build_for_this_machine)}"
index="https://download.pytorch.org/whl/$build"
case "$build" in
cpu)
    # Its dependencies come from PyPI with the rest.
    "$pip" install -q --no-deps -c constraints.txt torch --index-url "$index" ||
        echo "The CPU build of torch could not be fetched, so PyPI's larger one is used." >&2
    ;;
cu*)
    # pip ranks 2.13.0+cu126 above PyPI's 2.13.0.
    "$pip" install -q -c constraints.txt torch --extra-index-url "$index"
    ;;
esac
