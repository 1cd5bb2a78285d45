"""VITS, streamed inside the sentence.

The text encoder and the duration predictor need a whole segment. The flow and the decoder, nine
tenths of the work, are convolutional, so they run a chunk at a time and carry their state.

    job, segment       the voice and its jobs; tokens, durations and noise
    network/           the model, written once in torch
    runtimes/          ways to run the network
    formats/           Piper's and MMS's files, converted into the network
    loader, checkpoint from a format's files to a voice
    preparing, store   the work that is done once for each voice, and its cache
"""
