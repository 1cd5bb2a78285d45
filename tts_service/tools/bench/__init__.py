"""The load generator behind `onset bench`. Private: only the command is public.

    texts ─ plans ─ runner ─ targets ─ recording ─ timeline ─ summary ─ report, plot

A plan says what to send and when, before anything is sent. The runner plays it against a target
and notes what arrives. Everything after that is pure.
"""
