"""Fixtures for the tests of `flamed push`, which name this in `pytest_plugins`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.made_history import MadeHistory
from harness.receiver import Push, Receiver


@pytest.fixture
def made_history(public_path: Path) -> MadeHistory:
    return MadeHistory(public_path / "out")


@pytest.fixture
def receiver() -> Iterator[Receiver]:
    with Receiver().open() as made:
        yield made


@pytest.fixture
def protocol() -> str:
    """For the tests that do not choose one with `parametrize`."""
    return "pyroscope"


@pytest.fixture
def push(protocol: str, receiver: Receiver, made_history: MadeHistory) -> Push:
    return Push(protocol, receiver.url, made_history.directory)
