"""Lessons, the findings and proposals that lead to them, and plans of file changes."""

import hashlib
from collections.abc import Mapping
from typing import Literal, get_args

from msgspec import Struct, field

from vaultlearn.text.words import content_words

Kind = Literal[
    "correction", "preference", "routine", "fact", "procedure",
    "recovery", "question", "decision", "discovery", "principle",
]  # fmt: skip
Status = Literal["seen", "ready", "dormant", "approved", "promoted", "retired", "rejected", "merged"]
Role = Literal["person", "agent", "tool"]
Author = Literal["person", "agent", "judge", "you"]  # "you" reworded it; "person" said it in a session
PropertyValue = str | int | float | bool | list[str]

KINDS: tuple[Kind, ...] = get_args(Kind)
STATUSES: tuple[Status, ...] = get_args(Status)
SAID_KINDS: frozenset[Kind] = frozenset({"correction", "preference", "routine", "fact"})
OPEN_STATUSES: frozenset[Status] = frozenset({"seen", "ready"})
ARCHIVED_STATUSES: frozenset[Status] = frozenset({"dormant", "rejected", "merged"})
LIBRARY_STATUSES: frozenset[Status] = frozenset({"promoted", "retired"})
GLOBAL_SCOPE = "*"
NO_AGENT = "vaultlearn"  # of a quote that was filed by hand or proposed, whose `session` names none
CHORE, MERGED_INTO = "chore", "merged-into"  # properties
# A property naming who worded the lesson, such as a model or the person. Only a finding that has it too rewords it.
WORDED_BY = "worded-by"


class Sighting(Struct, frozen=True, omit_defaults=True, gc=False):
    """One verbatim quote. An event counts once for a lesson, however much of it is quoted."""

    turn: str  # the key of the quoted event
    session: str
    agent: str
    at: str
    role: Role
    quote: str
    after: str = ""  # what the agent had just done, in a few words
    project: str = ""


class Lesson(Struct, frozen=True, gc=False):
    id: str
    kind: Kind
    status: Status
    title: str
    statement: str  # one line of plain text with `code spans`
    path: str  # relative to the vault, with forward slashes
    when: str = ""
    scope: tuple[str, ...] = ()
    sessions: int = 0
    first_seen: str = ""
    last_seen: str = ""
    score: float = 0.0
    needs_wording: bool = False
    evidence: tuple[Sighting, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)  # all of them, names in lower case
    sections: Mapping[str, str] = field(default_factory=dict)  # Markdown under each `## heading` but Evidence
    digests: Mapping[str, str] = field(default_factory=dict)  # of each part of a candidate, as we last wrote it

    @property
    def is_reworded(self) -> bool:
        """The statement is not the one that a sync last wrote, so no sync may change it."""
        return digest(self.statement) != self.digests.get("statement")

    @property
    def is_as_mined(self) -> bool:
        """It has no verdict, and neither the person nor a judge has worded it. Any other note only gains quotes."""
        is_open = self.status in (*OPEN_STATUSES, "dormant")
        return is_open and not self.is_reworded and WORDED_BY not in self.properties

    @property
    def worded_by(self) -> Author:
        """Where no property says, it is whoever spoke the quote that is nearest to the statement."""
        if "statement" in self.digests and self.is_reworded:
            return "you"
        if named := author_named(self.text_of(WORDED_BY)):
            return named
        if self.kind in ("procedure", "recovery"):
            return "agent"
        words = content_words(self.statement)
        shared = [(len(words & content_words(each.quote)), each.role == "person") for each in self.evidence]
        return "person" if self.kind in SAID_KINDS or max(shared, default=(0, True))[1] else "agent"

    @property
    def standing(self) -> str:
        return self.text_of("standing").casefold() or "established"

    @property
    def is_request(self) -> bool:
        """To be done only when the person asks, and never as a standing rule."""
        return self.text_of("deliver-as").casefold() in ("skill", "script")

    @property
    def is_chore(self) -> bool:
        """An everyday request, such as to commit, that teaches an agent nothing."""
        return CHORE in self.properties and self.text_of(CHORE).lower() == "true"

    @property
    def is_warning(self) -> bool:
        """It describes something that went wrong, and is delivered as a thing to avoid."""
        return self.text_of("avoid").lower() == "true"

    def applies_to(self, project: str) -> bool:
        return GLOBAL_SCOPE in self.scope or project.casefold() in (name.casefold() for name in self.scope)

    def text_of(self, name: str) -> str:
        """A property as text. Obsidian may have turned it into a one-item list."""
        return next(iter(self.list_of(name)), "") if name in self.properties else ""

    def list_of(self, name: str) -> list[str]:
        value = self.properties.get(name, [])
        return list(value) if isinstance(value, list) else [str(value)]


def digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:6]


def author_named(worded_by: str) -> Author | None:
    """Whom a `worded-by` value means. Any other name is a model's."""
    return next((each for each in get_args(Author) if each == worded_by.lower()), "judge") if worded_by else None


def mint_id(founder: Sighting, family: str = "") -> str:
    """The id of a new lesson. `family` keeps apart the lessons that different miners draw from one quote."""
    digest = hashlib.sha256(f"{family}\0{founder.turn}\0{founder.quote}".encode()).hexdigest()
    # A leading letter keeps the id a string when an editor drops its quotes.
    return "kmnpqrstvwxzghju"[int(digest[0], 16)] + digest[1:8]


class Item(Struct, frozen=True):
    text: str  # plain text with `code spans`
    note: str = ""  # a lesson id or a vault path, linked after the text


class Section(Struct, frozen=True):
    """A part of the note that syncs keep current until the person edits or deletes it."""

    heading: str
    items: tuple[Item, ...]
    style: Literal["bullets", "steps", "prose", "code"] = "bullets"


class Finding(Struct, frozen=True):
    """A new lesson, or today's view of an existing one. Its text is untrusted, and is made inert when it is written.

    Findings that share an id make one note: the first words it, and the later ones add sightings and sections.
    """

    id: str  # an existing lesson's, or `mint_id` of the founding sighting
    kind: Kind
    sightings: tuple[Sighting, ...]  # those already filed may be repeated or left out
    statement: str = ""  # without one, it changes only the note's status and reasons
    title: str = ""
    when: str = ""
    needs_wording: bool = False
    ready: bool = False
    withdrawn: bool = False  # it turned out not to hold: a note that the person hasn't touched goes dormant
    doubt: str = ""  # why it may no longer hold: for a promoted note, the reason of a proposal to retire it
    score: float = 0.0  # from 0 to 1; every kind shares one inbox
    reasons: tuple[str, ...] = ()  # the score, in words
    topics: tuple[str, ...] = ()  # the tools, libraries and subsystems that its miner or the judge says it is about
    sections: tuple[Section, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    is_afresh: bool = False  # all the note's sessions were weighed again, so quotes that it lacks leave the note


class Proposal(Struct, frozen=True, omit_defaults=True):
    verdict: Literal["merge", "retire", "revise"]
    lesson: str  # the id of a promoted lesson
    why: str  # one sentence, shown in review and kept in the commit
    other: str = ""  # the id to merge into, or the one that supersedes it
    statement: str | None = None  # for `revise`, each part that changes
    when: str | None = None
    scope: tuple[str, ...] | None = None
    standing: str | None = None


class FileChange(Struct, frozen=True):
    """Applied only if the file still holds `before`. None means no file; a move is a deletion and a creation."""

    path: str  # relative to the plan's root, with forward slashes
    before: bytes | None
    after: bytes | None


class Plan(Struct, frozen=True):
    changes: tuple[FileChange, ...] = ()
    message: str = ""  # the commit message; without one nothing is committed

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]
