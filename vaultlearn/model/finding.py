"""What a miner hands to the filing step. All of its text is untrusted, and is made inert when it is written."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

from vaultlearn.model.lesson import Kind, PropertyValue, Sighting

# A property naming who worded the lesson, such as a model or the person. Only a finding that has it too rewords it.
WORDED_BY = "worded-by"


class Item(Struct, frozen=True):
    text: str  # plain text with `code spans`
    note: str = ""  # a lesson id or a vault path, linked after the text


class Section(Struct, frozen=True):
    """A part of the note that syncs keep current until the person edits or deletes it."""

    heading: str
    items: tuple[Item, ...]
    style: Literal["bullets", "steps", "prose", "code"] = "bullets"


class Finding(Struct, frozen=True):
    """A new lesson, or today's view of an existing one.

    Findings that share an id make one note: the first words it, and the later ones add sightings and sections.
    """

    id: str  # an existing lesson's, or `mint_id` of the founding sighting
    kind: Kind
    sightings: tuple[Sighting, ...]  # those already filed may be repeated or left out
    statement: str
    title: str
    when: str = ""
    needs_wording: bool = False
    ready: bool = False
    withdrawn: bool = False  # it turned out not to hold: a note that the person hasn't touched goes dormant
    score: float = 0.0  # from 0 to 1; every kind shares one inbox
    reasons: tuple[str, ...] = ()  # the score, in words
    sections: tuple[Section, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
