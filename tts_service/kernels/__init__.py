"""Fused streaming operations for a CPU: a C library and its binding. It knows no model.

    ops        the operations, their fields and the shapes that they accept
    graph      operations with plain weights, packed into a program
    plan       where each operation's output lives, and how far it trails the input
    program    a program on disk and in memory, and the streams that run it
    library    finds the fastest build that this CPU can run
    build      compiles csrc/, once for each instruction set

Activations are [time, channels] in single precision.
"""
