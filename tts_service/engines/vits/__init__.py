"""VITS, streamed inside the sentence.

The text encoder and the duration predictor need a whole segment. The flow and the decoder, nine
tenths of the work, are convolutional, so they run a chunk at a time and carry their state.

By default a CPU serves the exported graphs, without importing torch. `batched` runs the network
itself, for a GPU.
"""
