"""Kyutai's Pocket TTS: an autoregressive model that makes a frame of 80 ms at a time.

A causal transformer reads a voice's prompt, the text, and the latents so far. From its output a
small head draws the next latent, which a causal decoder turns into samples.

The makers' package loads the weights and prepares the text. Its own generation keeps the rows of a
batch at one position, and changes their state in place. So the transformer and the decoder are run
here, on the rows of all jobs packed end to end.
"""
