"""Home Assistant's wake word server runs with its own models, and a client speaks to it."""

import asyncio
import logging
import os
import sys
import threading
from pathlib import Path

from common import WAKE_WORDS, answer, chunks, speech
from wyoming.audio import AudioChunk, AudioStart
from wyoming.client import AsyncUnixClient
from wyoming.wake import Detection
from wyoming_openwakeword.__main__ import run

SOCKET = Path("wyoming.socket").absolute()


class Fail(logging.StreamHandler):
    """The server only logs that one of its threads has died, and a client would wait in vain."""

    def emit(self, record):
        super().emit(record)
        os._exit(1)


async def converse():
    """The server is silent until it wakes, so the other speech goes before a wake word."""
    while not SOCKET.exists():
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.5)  # The socket exists a moment before the server listens on it.
    woken = []
    async with AsyncUnixClient(SOCKET) as client:
        await client.write_event(AudioStart(16000, 2, 1).event())
        for phrases in (["other", "hey_jarvis"], ["alexa"]):
            for chunk in (chunk for each in phrases for chunk in chunks(speech(each))):
                await client.write_event(AudioChunk(16000, 2, 1, chunk.tobytes()).event())
            while (name := Detection.from_event(await client.read_event()).name) in woken:
                pass
            woken.append(name)
    return woken


logging.getLogger().addHandler(failure := Fail())
failure.setLevel(logging.ERROR)
sys.argv[1:] = [f"--uri=unix://{SOCKET}", *(f"--preload-model={word}" for word in WAKE_WORDS)]
threading.Thread(target=run, daemon=True).start()
answer(woken=asyncio.run(asyncio.wait_for(converse(), 300)))
os._exit(0)  # Nothing else stops the server's threads.
