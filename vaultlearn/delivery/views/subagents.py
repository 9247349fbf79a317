"""A Claude Code sub-agent for each kind of work that has gathered enough lessons, and a line that routes to it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vaultlearn.delivery.views.changes import Changes
from vaultlearn.delivery.views.managed_block import HEADING
from vaultlearn.delivery.views.rules import is_rule
from vaultlearn.delivery.views.wording import front_matter, lesson_list, slug
from vaultlearn.model.lesson import Lesson
from vaultlearn.text.words import content_words

ROUTING_FILE = "vaultlearn.md"

_NAME_FIELD = re.compile(r"^name:[ \t]*[\"']?([\w-]+)", re.MULTILINE)


class Work(NamedTuple):
    agent: str
    task: str
    words: str = ""


# Words, not embeddings, so that `--check` gives the same answer on every machine.
KINDS_OF_WORK = (
    Work(
        "tester", "writing, running or fixing tests", "test tester pytest jest vitest fixture mock assertion coverage"
    ),
    Work("reviewer", "reviewing code or answering a review", "review reviewer"),
    Work("docs-writer", "writing documentation", "docs documentation document readme docstring tutorial prose"),
    Work("releaser", "preparing a release", "release releaser changelog changeset semver publish"),
    Work("ci-engineer", "changing CI or deployment", "ci pipeline deploy deployment docker terraform devops"),
    Work("database-engineer", "changing schemas or queries", "database db sql schema migration postgres sqlite"),
    Work("frontend-engineer", "building the user interface", "frontend ui css component layout react accessibility"),
    Work("debugger", "finding the cause of a bug", "debug debugger reproduce repro traceback bisect"),
)


def plan_subagents(changes: Changes, lessons: Sequence[Lesson], cluster_size: int) -> None:
    claude = changes.site.folder_of("claude")
    present = sorted((claude / "agents").glob("*.md"))
    own = {_name_in(changes, path): path for path in present if changes.is_taken(path)}
    wanted: dict[Path, str] = {}
    additions: dict[Path, list[Lesson]] = {path: [] for path in own.values()}
    routes = []
    for work, cluster in _clusters(lessons, cluster_size).items():
        name = _own_agent_for(work, list(own)) or work.agent
        if name in own:
            additions[own[name]] += cluster
        else:
            wanted[claude / "agents" / f"{name}.md"] = _agent_file(work, cluster)
        routes.append(f"- For {work.task}, use the `{name}` sub-agent: it knows the lessons for that work.")
        changes.lessons.update(lesson.id for lesson in cluster)
    for path, added in additions.items():
        changes.set_block(path, lesson_list(added))
    routing = claude / "rules" / ROUTING_FILE
    if routes:
        wanted[routing] = "## Sub-agents\n\n" + "\n".join(routes)
    changes.set_generated(wanted, [*present, routing])


def _clusters(lessons: Sequence[Lesson], least: int) -> dict[Work, list[Lesson]]:
    """A lesson that names its sub-agent gets it, however few others do."""
    groups = defaultdict(list)
    for lesson in lessons:
        if is_rule(lesson) and (work := _work_of(lesson)):
            groups[work].append(lesson)
    return {
        work: group
        for work, group in sorted(groups.items())
        if len(group) >= least or any(lesson.text_of("sub-agent") for lesson in group)
    }


def _work_of(lesson: Lesson) -> Work | None:
    if named := slug(lesson.text_of("sub-agent")):
        known = (work for work in KINDS_OF_WORK if work.agent == named)
        return next(known, Work(named, f"{named.replace('-', ' ')} work"))
    trigger, statement = content_words(lesson.when), content_words(lesson.statement)

    def fit(work: Work) -> int:
        words = content_words(work.words)
        return 2 * len(words & trigger) + len(words & statement)

    best = max(KINDS_OF_WORK, key=fit)
    return best if fit(best) else None


def _own_agent_for(work: Work, names: Sequence[str]) -> str:
    alike = (name for name in names if content_words(name) & content_words(work.words))
    return work.agent if work.agent in names else next(alike, "")


def _name_in(changes: Changes, path: Path) -> str:
    field = _NAME_FIELD.search((changes.site.read(path) or b"").decode(errors="replace"))
    return field[1] if field else slug(path.stem)


def _agent_file(work: Work, cluster: Sequence[Lesson]) -> str:
    header = front_matter({"name": work.agent, "description": f"Use for {work.task}."})
    brief = f"Your job is {work.task}. Follow the lessons below, and end by saying what you did and what is left."
    return f"{header}\n{brief}\n\n{HEADING}\n\n{lesson_list(cluster)}"
