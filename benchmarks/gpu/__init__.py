"""`make bench-gpu`, in two halves. Run each program as `python -m benchmarks.gpu.NAME`.

engines        VITS and Kokoro against eager fp32. Needs only torch, numpy and safetensors
sessions       the sessions that a whole server holds
prepare        writes the published weights to one file, for `engines --weights`
vits, kokoro   the work that each engine is given, and the ways to run it
measure        one way's sameness, memory and time
networks       the networks, with random or prepared weights
"""
