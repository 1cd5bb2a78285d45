"""A LiveKit voice agent, with Onset as its voice.

    pip install 'livekit-agents[cartesia,openai]'
    OPENAI_API_KEY=... python examples/livekit_agent.py console

`console` uses your microphone and speakers, and `dev` joins the rooms of your LiveKit server.
OPENAI_BASE_URL chooses another server for speech recognition and the language model. ONSET_URL and
ONSET_API_KEY choose another Onset.
"""

import os

from livekit.agents import Agent, AgentServer, AgentSession, JobContext, cli
from livekit.plugins import cartesia, openai

PROMPT = "You are a voice assistant. Greet the caller, and keep your answers short."

server = AgentServer()


def make_session() -> AgentSession[None]:
    # Onset speaks Cartesia's protocol, so the address is all that differs.
    tts = cartesia.TTS(
        base_url=os.environ.get("ONSET_URL", "http://127.0.0.1:8080"),
        api_key=os.environ.get("ONSET_API_KEY", "unused"),
    )
    return AgentSession(
        stt=openai.STT(use_realtime=False),
        llm=openai.LLM(),
        tts=tts,
        # After a barge-in, the history then holds only the words that were played.
        use_tts_aligned_transcript=True,
        # The defaults call LiveKit's cloud.
        turn_handling={"turn_detection": "vad", "interruption": {"mode": "vad"}},
    )


@server.rtc_session()
async def converse(job: JobContext) -> None:
    session = make_session()
    await session.start(Agent(instructions=PROMPT), room=job.room)
    await session.generate_reply()


if __name__ == "__main__":
    cli.run_app(server)
