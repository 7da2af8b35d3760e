"""Unicode data, in the versions that the reference libraries use."""

import os


def read_data(name: str) -> bytes:
    # Importing importlib.resources or pathlib takes longer than reading all the data.
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()
