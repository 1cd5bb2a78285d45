"""The torch layers in which the engines write their networks.

Tensors are [batch, time, channels] throughout, which makes joining and cutting along time plain
copies. Layers are built from trained weights and take their sizes from them.
"""
