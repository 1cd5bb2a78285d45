"""Speaks a language model's answer while the model is still writing it.

    python examples/llm_to_speech.py "Why is the sky blue?" --model llama3.2

It works with any OpenAI-compatible chat endpoint, and sends OPENAI_API_KEY if that is set.
"""

import argparse
import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import onset


def chat(base_url: str, model: str, prompt: str) -> Iterator[str]:
    """Yields the answer's tokens, and prints them as they come."""
    body = {"model": model, "stream": True, "messages": [{"role": "user", "content": prompt}]}
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get("OPENAI_API_KEY"):
        headers["Authorization"] = f"Bearer {key}"
    url = f"{base_url.rstrip('/')}/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        for line in response:
            field, _, data = line.decode().strip().partition(":")
            if field != "data" or data.strip() == "[DONE]":
                continue
            chunk = json.loads(data)
            if "error" in chunk:
                raise OSError(f"the model failed: {chunk['error']}")
            for choice in chunk["choices"]:
                token = choice["delta"].get("content") or ""
                print(token, end="", flush=True)
                yield token
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description="Speak a language model's answer.")
    parser.add_argument("prompt")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", default="http://127.0.0.1:11434/v1", help="default: Ollama")
    parser.add_argument("--server", default="127.0.0.1:50051", help="Onset's gRPC address")
    parser.add_argument("--output", type=Path, help="write this MP3 file rather than play")
    args = parser.parse_args()

    tokens = chat(args.base_url, args.model, args.prompt)
    with onset.Client(args.server) as client:
        if args.output:
            turn = client.stream(tokens, encoding="mp3")
            args.output.write_bytes(b"".join(e.data for e in turn if isinstance(e, onset.Audio)))
        else:
            with onset.Player() as player:
                player.play(client.stream(tokens))


if __name__ == "__main__":
    try:
        main()
    except (onset.OnsetError, onset.DeviceError, OSError) as error:
        sys.exit(f"error: {error}")
