GAINS: dict[str, float] = {}
