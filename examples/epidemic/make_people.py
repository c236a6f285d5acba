"""Prints an invented town of 50,000 people as a European spreadsheet would save it."""

import random
import sys

PEOPLE = 50_000
TOWN_KM = 5


def main() -> None:
    rng = random.Random(1)
    lines = ["Residents of an invented town;;;;", "", "ID;Age;Household;East (km);North (km)"]
    person = household = 0
    while person < PEOPLE:
        household += 1
        place = ";".join(f"{rng.random() * TOWN_KM:.4f}".replace(".", ",") for _ in range(2))
        for member in range(min(1 + int(rng.random() * 4), PEOPLE - person)):
            person += 1
            age = int(18 + rng.random() * 70 if member < 2 else rng.random() * 18)
            lines.append(f"{person};{age};{household};{place}")
    sys.stdout.buffer.write("".join(f"{line}\r\n" for line in lines).encode("utf-8-sig"))


if __name__ == "__main__":
    main()
