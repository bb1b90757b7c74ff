"""Seeded damage to text, for tests that a parser gives a result or an `InputError` and nothing else."""

import random

PIECES = [
    *",;\t|\"'\n\r %-.()/=[]<>&0\x00é٣²",
    *["", "NA", "nan", "inf", "true", "1e999", "99999", "9" * 30, "{}", "[]", "sd", "0Y"],
    *["0000-00-00", "9999-12-31", "2024-01-01", "Total", "date", "\n\n", "\n#"],
]


def damaged(text, rng):
    """The text after one to four slips: a few characters or a cell replaced, lines moved, or the end lost."""
    for _ in range(rng.randint(1, 4)):
        at, lines = rng.randrange(len(text) + 1), text.split("\n")
        line = rng.randrange(len(lines))
        cells = lines[line].split(",")
        cells[rng.randrange(len(cells))] = rng.choice(PIECES)
        text = rng.choice(
            [
                text[:at] + rng.choice(PIECES) + text[at + rng.choice([0, 1, 8]) :],
                "\n".join([*lines[:line], ",".join(cells), *lines[line + 1 :]]),
                "\n".join([*lines[:line], *rng.choices(lines, k=rng.randrange(3)), *lines[line + 1 :]]),
                text[: max(at, rng.randrange(len(text) + 1))],
            ]
        )
    return text


def damaged_copies(samples, count, seed):
    """`count` damaged texts, each from one of the samples. The same seed gives the same texts."""
    rng = random.Random(seed)
    return [damaged(rng.choice(samples), rng) for _ in range(count)]
