"""The child process that lowers the network to two programs, for the store."""

import sys
from pathlib import Path

from tts_service.engines.common.nn.lowering import Symbol, SymbolicCarry, symbolic
from tts_service.engines.kokoro.conditioning import COARSE_STEPS_PER_FRAME
from tts_service.engines.kokoro.network import Network
from tts_service.engines.kokoro.network.convert import read_network
from tts_service.engines.kokoro.spectra import STEPS_PER_FRAME
from tts_service.kernels.graph import compile_program


def export_programs(network: Network, folder: Path) -> None:
    decoder, generator = network.decoder, network.generator
    network.conditioning.save(folder / "conditioning.npz")

    inputs = [Symbol.input(len(layer.weight)) for layer in (decoder.side_text, decoder.curves)]
    latents = symbolic(decoder, {})(*inputs, None, SymbolicCarry())
    compile_program([x.node for x in inputs], [latents.node]).save(folder / "decoder.program")

    inputs = [
        Symbol.input(latents.channels),
        Symbol.input(len(generator.coarse.source_in.weight), COARSE_STEPS_PER_FRAME),
        Symbol.input(len(generator.fine.source_in.weight), STEPS_PER_FRAME, surplus=1),
    ]
    spectrum = symbolic(generator, {})(*inputs, None, SymbolicCarry(), is_whole=True)
    compile_program([x.node for x in inputs], [spectrum.node]).save(folder / "generator.program")


if __name__ == "__main__":
    try:
        export_programs(read_network(Path(sys.argv[1])), Path(sys.argv[3]))
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or type(error).__name__)
