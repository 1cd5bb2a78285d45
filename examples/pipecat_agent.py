"""A Pipecat voice agent on your microphone and speakers, with Onset as its voice.

    pip install 'pipecat-ai[local,openai]'
    OPENAI_API_KEY=... python examples/pipecat_agent.py

Wear headphones, or it will interrupt itself. OPENAI_BASE_URL chooses another server for speech
recognition and the language model. ONSET_URL and ONSET_API_KEY choose another Onset.
"""

import asyncio
import os

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import LLMRunFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.cartesia.tts import CartesiaTTSService
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.transports.base_transport import BaseTransport
from pipecat.workers.runner import WorkerRunner

PROMPT = "You are a voice assistant. Greet the caller, and keep your answers short."


def make_agent(transport: BaseTransport) -> PipelineWorker:
    # Onset speaks Cartesia's protocol, so the address is all that differs.
    onset_url = os.environ.get("ONSET_URL", "http://127.0.0.1:8080")
    tts = CartesiaTTSService(
        url=f"{onset_url.replace('http', 'ws', 1)}/tts/websocket",
        api_key=os.environ.get("ONSET_API_KEY", "unused"),
    )
    user, assistant = LLMContextAggregatorPair(
        LLMContext([{"role": "system", "content": PROMPT}]),
        user_params=LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer()),
    )
    stt, llm = OpenAISTTService(), OpenAILLMService()
    # The assistant's history comes last, so that it holds only the words that were played.
    stages = [transport.input(), stt, user, llm, tts, transport.output(), assistant]
    agent = PipelineWorker(Pipeline(stages))

    @agent.event_handler("on_pipeline_started")
    async def greet(*_: object) -> None:
        await agent.queue_frame(LLMRunFrame())

    return agent


async def main() -> None:
    from pipecat.transports.local.audio import LocalAudioTransport, LocalAudioTransportParams

    devices = LocalAudioTransportParams(audio_in_enabled=True, audio_out_enabled=True)
    runner = WorkerRunner()
    await runner.add_workers(make_agent(LocalAudioTransport(devices)))
    await runner.run()


if __name__ == "__main__":
    asyncio.run(main())
