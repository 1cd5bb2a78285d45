"""`make soak`: many mixed and badly behaved turns against one real server, which must not leak."""
