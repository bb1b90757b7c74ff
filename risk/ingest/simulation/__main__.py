"""Writes the sample's files into the folder named on the command line."""

from pathlib import Path

import typer

from risk.ingest.simulation import FILE_PREFIX, books, histories


def write_sample(folder: Path, seed: int = histories.SEED) -> None:
    """Write the simulated histories and books as CSV files."""
    tables = histories.simulate(seed)
    tables |= {
        "sectors": histories.sectors().to_frame(),
        "book_bonds": books.bonds(tables["ust"]),
        "book_mixed": books.mixed(tables["ust"], tables["prices"]),
        **books.banks(tables["ust"]),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{FILE_PREFIX}{name}.csv", float_format="%.12g", lineterminator="\n")


if __name__ == "__main__":
    typer.run(write_sample)
