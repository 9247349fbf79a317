import pytest

from tests.support.history import UV, teach
from vaultlearn import api


def test_a_lesson_goes_from_logs_to_recall(vault, tmp_path):
    assert api.sync(teach(tmp_path / "logs", UV, [1, 2]), vault=vault).sessions == 2
    [lesson] = api.lessons(kind="correction", vault=str(vault))
    assert api.recall("pip install rich", vault=vault) == []
    assert api.promote(lesson.id, vault=vault).commit
    assert [each.id for each in api.recall("install it with pip", "shop-api", vault=vault)] == [lesson.id]


def test_problems_name_their_remedy(vault):
    with pytest.raises(api.VaultlearnError, match="Use one of: seen"):
        api.lessons("accepted", vault=vault)
