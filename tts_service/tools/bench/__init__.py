"""The load generator behind `onset bench` and `make bench`. Only the command is public.

    texts ─ plans ─ runner ─ targets ─ recording ─ timeline ─ summary ─ report, plot

A plan fixes what to send and when, before anything is sent. The runner plays it against a target
and records what arrives. Everything after that is pure. `sweep` makes one plan for each level of
load, and `app` is the command's body.
"""
