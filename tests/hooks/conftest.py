import pytest

from tests.support.library import Hooks, compile_library, write_lesson


@pytest.fixture
def project(home):
    folder = home / "shop-api"
    (folder / ".git").mkdir(parents=True)
    return folder


@pytest.fixture
def hooks(vault, project):
    return Hooks(vault, project)


@pytest.fixture
def teach(vault):
    """Writes a promoted lesson, and compiles the library."""

    def write(lesson_id, statement, **properties):
        path = write_lesson(vault, lesson_id, statement, **properties)
        compile_library(vault)
        return path

    return write
