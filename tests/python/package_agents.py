"""Async processors that a sweep's processes can import."""

import asyncio
import secrets

from package import Position, tw


async def wander(p: tw.Write[Position], world):
    await asyncio.sleep(0)
    p.x += world.rng().normal(size=len(p))


def luck():
    return secrets.randbits(40)


async def gamble(p: tw.Write[Position], world):
    p.x += await world.acall(luck)
