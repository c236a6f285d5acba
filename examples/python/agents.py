"""Agents who pass a rumour round a ring, each by asking a language model what to say.

`ask` stands in for the model, so nothing here needs a network. Put a call to yours in its place.
"""

import asyncio
import random
import tempfile

import polars as pl
import tickwood as tw

asked = 0


async def ask(prompt: str) -> str:
    """Slow, and never the same twice."""
    global asked
    asked += 1
    await asyncio.sleep(random.uniform(0, 0.02))
    return f"{prompt.removeprefix('Pass this on: ')} {random.choice(['again', 'at dawn', 'twice'])}"


class Agent(tw.Component):
    said: str = "it rained"


class Gossip:
    """Each agent hears the one before it. All their calls are in flight at once."""

    components = (Agent,)

    async def process(self, df: pl.DataFrame, world: tw.World) -> pl.DataFrame:
        *others, last = df["agent__said"]
        calls = (world.acall(ask, f"Pass this on: {heard}") for heard in (last, *others))
        return df.with_columns(agent__said=pl.Series(await asyncio.gather(*calls)))


def report(what: str) -> None:
    global asked
    print(f"{what}: {asked} calls")
    asked = 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tw.Store(folder) as store:
        world = store.create("village")
        first, *_ = world.spawn_many(20, Agent)
        world.add_processor(Gossip)
        world.run(4)
        report("the run")

        assert world.replay() is None
        report("its replay")

        # Only those whom the new rumour reaches ask anything new.
        what_if = world.fork(tick=0, calls="reuse")
        what_if.set(first, Agent("it snowed"))
        what_if.run(3)
        report("a fork with another rumour")

        call = world.calls(tick=3)[0]
        print(f"{call['args'][0]!r} was answered with {call['answer']!r}")


if __name__ == "__main__":
    main()
