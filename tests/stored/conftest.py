import pytest


@pytest.fixture(autouse=True)
def off_the_disk(in_memory):
    """These tests write many files and need none of them to last."""
