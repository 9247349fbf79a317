"""Weighs the lessons' words, for `recall` and for the snapshot that the prompt hook looks them up in."""

from collections.abc import Container, Sequence
from functools import cache, lru_cache

from vaultlearn.hooks.matching import EVERYDAY_WEIGHT, keywords, plain_weight, script_of
from vaultlearn.hooks.snapshot import Term
from vaultlearn.search.similarity import WordIndex
from vaultlearn.text.words import inflections, stem

MAX_FINDING_WEIGHT = 5.0  # a finding is a long sentence, and a prompt that is about it names only a few of its terms
# Words that turn up in any programming task, so that sharing one counts for little.
_EVERYDAY = """
    add agent ask better call case change check code command correct create current data error exist feat feature file
    find first fix follow function give good help implement issue keep know line list look mean name new next number
    old once open option own part per problem project put read remove repository result right run same say see seem set
    show start step support take task tell time try two update user value work write
    добавить файл код исправить новый ошибка проект сделать написать напиши функция запустить изменить
    添加 文件 代码 修改 修复 错误 项目 使用 运行 函数 问题 追加 ファイル コード 修正 エラー 変更 実行 関数 作成
    추가 파일 코드 수정 오류 에러 변경 실행 함수 사용 작성
"""
# Words that say what a lesson is about, but that too many prompts have for one of them alone to call it up.
_COMMON = """
    api app branch bug build class comment commit configuration database delete deploy diff directory documentation
    edit fail folder format git import install log main merge message method module output package page path plan pr
    pull push release request review script server service string style test text tool type variable version
    коммит закоммить тест ветка сборка база данных 提交 测试 分支 构建 部署 数据库 コミット テスト ブランチ ビルド
    デプロイ データベース 커밋 테스트 브랜치 빌드 배포 데이터베이스
"""


class TermWeights:
    """Of lessons, each a statement and a trigger, and known by its position."""

    def __init__(self, lessons: Sequence[tuple[str, str]], findings: Container[int] = ()) -> None:
        self._lessons = lessons
        self._findings = findings
        self._texts = [" ".join(lesson) for lesson in lessons]
        self._index = WordIndex(((text, position) for position, text in enumerate(self._texts)), _stems)
        self._term, self._weight, self._shares = cache(self._look_up), cache(self._weigh), cache(self._share_out)

    def look_up(self, asked: set[str]) -> dict[str, Term]:
        return {word: self._term(stem(word)) for word in asked}

    def forms(self) -> dict[str, Term]:
        """Each spelling that a hook should know, since it has no stemmer."""
        known = {word for text in (*self._texts, _EVERYDAY) for word in keywords(text)}
        return self.look_up(known.union(*map(_spellings, known)))

    def _look_up(self, term: str) -> Term:
        postings = []
        for position in self._index.holding(term):
            of_lesson = self._shares(self._texts[position], is_finding=position in self._findings)[term]
            occasions = self._lessons[position][1].split(" or ")
            postings.append((position, of_lesson, max(self._shares(each).get(term, 0.0) for each in occasions)))
        return Term(term, self._weight(term), term in _stems(_COMMON), postings)

    def _weigh(self, term: str) -> float:
        """A term that many lessons share tells them apart less."""
        plain = EVERYDAY_WEIGHT if term in _stems(_EVERYDAY) else plain_weight(term)
        return plain / (1 + max(len(self._index.holding(term)) - 1, 0) / max(len(self._lessons) / 25, 3))

    def _share_out(self, text: str, *, is_finding: bool = False) -> dict[str, float]:
        weights = {term: self._weight(term) for term in sorted(_stems(text))}
        whole = min(sum(weights.values()), MAX_FINDING_WEIGHT if is_finding else float("inf"))
        return {term: weight / whole for term, weight in weights.items()}


@lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, keywords(text)))


@lru_cache(maxsize=4096)
def _spellings(word: str) -> set[str]:
    return inflections(word) if script_of(word) == "spaced" else {word}
