"""Names projects: from the places that sessions ran in, and the person's aliases and filters."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from vaultlearn.ledger.sessions import PlaceStore
from vaultlearn.model import times
from vaultlearn.model.lesson import GLOBAL_SCOPE, Lesson
from vaultlearn.model.projects import Site, is_inside_any, name_places
from vaultlearn.model.session import Session
from vaultlearn.text.projects import (
    KnownProjects,
    Place,
    aliased,
    checkout_id,
    checkout_time,
    checksums,
    is_local,
    locate,
    matches,
    path_key,
    plain_origin,
    plain_path,
    real_path,
)
from vaultlearn.workspace.workspace import Workspace

MAX_FILE_CHECKSUMS = 300
MAX_SAMPLED_FILES = 24
MAX_LINKS_FOLLOWED = 1000  # for one pattern

_WITH_ORIGIN = re.compile(r"git (?:push|fetch|pull)(?: -[\w-]+)*(?: origin\b|$| 2>| [&|])")
_REMOTE_LINE = re.compile(r"(?m)^(?:To|From) (\S+)$")


def claim_name(workspace: Workspace, folder: Path) -> None:
    """Keeps the project's name for this checkout, as its first session would, so that no namesake takes it."""
    if locate(str(folder)).is_checkout:
        with workspace.locked():
            Projects(workspace).learn_from(Session("", "", times.now(), folder=str(folder)))


class Projects:
    def __init__(self, workspace: Workspace) -> None:
        self._settings = workspace.user.projects
        self._store = PlaceStore(workspace.ledger)
        self._sites = self._store.all()
        self._on_disk: dict[str, Place] = {}

    def learn_from(self, session: Session) -> str:
        """Returns the origin to keep the session under: its own, or that of a repository new to its folder."""
        folder, origin = session.folder, session.origin
        here, known = self._locate(folder), self._sites.get((folder, origin))
        ran_here = bool(session.started) and times.parse(session.started).timestamp() >= checkout_time(here)
        if known and not origin and ran_here and here.origin and known.place.origin not in ("", here.origin):
            origin = here.origin
        site = self._look_at(folder, origin)
        room = MAX_FILE_CHECKSUMS - len(site.files)
        files = sorted(checksums(_files_touched(session)) - site.files)[:room] if room > 0 else []
        # A checkout that was there at the time is the session's own, whatever its remote has been renamed to since.
        checkout = checkout_id(here) if ran_here or site.place.origin == here.origin else ""
        site = site.joined(Site(site.place, bool(session.branch), frozenset(files), frozenset({checkout} - {""})))
        if site.checkouts != self._sites[folder, origin].checkouts:
            self.rename()
        self._sites[folder, origin] = site
        self._store.save(folder, origin, site)
        return origin

    def learn_remotes(self, session: Session) -> None:
        """Only from one that is kept, or a folder that is left out by name would come in under its clone's."""
        logged = session.folder, session.origin
        if remotes := _remotes_named(session) - self._sites[logged].remotes:
            self._sites[logged] = site = replace(self._sites[logged], remotes=self._sites[logged].remotes | remotes)
            self._store.save(*logged, site)
            self.rename()

    def rename(self) -> None:
        """Has the names worked out again from all that is now known."""
        self.__dict__.pop("_names", None)

    def name(self, folder: str, origin: str = "") -> str:
        """For a folder and origin as a log has them. The folder may be gone, or hold another repository by now."""
        place = self._place(folder, origin)
        return aliased(self._names[place], folder, place, self.aliases)

    def names(self) -> set[str]:
        return {self.name(*logged) for logged in list(self._sites)}

    def resolve(self, reference: str) -> str:
        """The project that a person means by a name, a former name, an origin or a folder."""
        folder = Path(reference).expanduser()
        if not (reference.startswith((".", "~")) or "/" in plain_path(reference)):
            return self.current_name(reference)
        if plain_origin(reference) and not folder.exists():
            return self.known().name_at("", reference)
        return self.known().name_at(str(folder.resolve()) if folder.exists() else reference)

    def current_name(self, name: str) -> str:
        """A project keeps what was filed under a name that it had before an alias, or before two were found one."""
        if name == GLOBAL_SCOPE or name.casefold() in self._current_names:
            return name
        meant = self._former_names.get(name.casefold(), set())
        return next(iter(meant)) if len(meant) == 1 else aliased(name, "", Place(""), self.aliases)

    def rescoped(self, lessons: Iterable[Lesson]) -> list[Lesson]:
        return [replace(lesson, scope=tuple(dict.fromkeys(map(self.current_name, lesson.scope)))) for lesson in lessons]

    def known(self) -> KnownProjects:
        """Names a folder as the hooks do, and stores nothing."""
        return KnownProjects(self.tables(), self.aliases)

    def tables(self) -> dict[str, dict[str, str]]:
        """Names before aliases, in the shape that `KnownProjects` takes."""
        sites = [(site, self._names[site.place]) for site in self._joined_sites()]
        located = {name for site, name in sites if site.place.origin or site.place.is_checkout}
        with_origin = [(site.place, name) for site, name in sites if site.place.origin]
        return {
            "origins": {place.origin: name for place, name in with_origin},
            "checkouts": {checkout: name for site, name in sites for checkout in site.checkouts},
            "roots": {path_key(site.place.root): name for site, name in sites},
            "repositories": {path_key(place.root): place.short_name for place, _ in with_origin},
            "samples": {
                name.casefold(): " ".join(map(str, sorted(site.files)[:MAX_SAMPLED_FILES]))
                for site, name in sorted(sites, key=lambda each: len(each[0].files))
                if site.files and name not in located
            },
        }

    def admits(self, folder: str, origin: str = "") -> bool:
        place = self._place(folder, origin)
        names = (self.name(folder, origin), self._names[place])
        excluded, included = self._filters
        if any(matches(pattern, names, folder, place) for pattern in excluded):
            return False
        return not included or any(matches(pattern, names, folder, place) for pattern in included)

    def folders(self) -> dict[str, list[Path]]:
        """Those of each project that exist on this machine, main checkouts first."""
        found: dict[str, dict[Path, None]] = defaultdict(dict)
        sites = sorted(self._sites.items(), key=lambda item: not item[1].place.is_checkout)
        roots = [(site.place.root, logged) for logged, site in sites]
        for folder, logged in (*roots, *((logged[0], logged) for logged, _ in sites)):
            if is_local(folder) and os.path.isdir(folder) and self.admits(*logged):
                found[self.name(*logged)][Path(folder)] = None
        return {name: list(folders) for name, folders in found.items()}

    @cached_property
    def aliases(self) -> dict[str, str]:
        return {spelling: name for each, name in self._settings.aliases.items() for spelling in _through_links(each)}

    @cached_property
    def _filters(self) -> list[list[str]]:
        patterns = (self._settings.exclude, self._settings.include)
        return [[spelling for each in listed for spelling in _through_links(each)] for listed in patterns]

    def _locate(self, folder: str) -> Place:
        if folder not in self._on_disk:
            self._on_disk[folder] = locate(folder)
        return self._on_disk[folder]

    def _look_at(self, folder: str, origin: str) -> Site:
        """What the disk says now, unless it says less than it once did."""
        known, here = self._sites.get((folder, origin)), self._locate(folder)
        place = here._replace(origin=plain_origin(origin) or here.origin)
        if known and (known.place.origin or not place.is_checkout or known.place == place):
            return known
        site = Site(place, bool(place.origin or place.is_checkout))
        if place not in self._names:
            if place.is_checkout:
                site = replace(site, files=frozenset(self.known().files_shared_with_namesake(place)))
            self.rename()
        self._sites[folder, origin] = site = site.joined(known) if known else site
        return site

    def _place(self, folder: str, origin: str) -> Place:
        return (self._sites.get((folder, origin)) or self._look_at(folder, origin)).place

    def _joined_sites(self) -> list[Site]:
        joined: dict[Place, Site] = {}
        for site in self._sites.values():
            joined[site.place] = joined[site.place].joined(site) if site.place in joined else site
        return list(joined.values())

    @cached_property
    def _names(self) -> dict[Place, str]:
        """Clones that only their remotes show to be one stay apart where the settings speak of the name lost."""
        sites, settings = tuple(self._joined_sites()), self._settings
        joined = name_places(sites)
        if not (patterns := [*settings.aliases, *settings.exclude, *settings.include]):
            return joined
        unjoined = tuple(replace(site, remotes=frozenset()) for site in sites)
        apart = {
            place
            for place, name in name_places(unjoined).items()
            if name != joined[place] and any(_fits(each, name) and not _fits(each, joined[place]) for each in patterns)
        }
        pairs = zip(sites, unjoined, strict=True)
        return name_places(tuple(bare if site.place in apart else site for site, bare in pairs))

    @cached_property
    def _current_names(self) -> set[str]:
        return {name.casefold() for name in self.names()}

    @cached_property
    def _former_names(self) -> dict[str, set[str]]:
        """For each name that a place could have had by itself, what such places are called now."""
        groups = defaultdict(list)
        for place, name in self._names.items():
            groups[name].append(place)
        found = defaultdict(set)
        for name, places in groups.items():
            for place in (place for place in places if not is_inside_any(place, places)):
                for former in (name, *islice(place.names(), 3)):
                    found[former.casefold()].add(aliased(name, place.root, place, self.aliases))
        return found


def _fits(pattern: str, name: str) -> bool:
    return matches(pattern, [name], "", Place(""))


def _through_links(pattern: str) -> list[str]:
    """The pattern, and where the symbolic links that it covers lead. Agents log the folder that a link leads to."""
    path = plain_path(os.path.expanduser(pattern))
    if not os.path.isabs(path):
        return [pattern]
    covered = islice((each for end in ("", "/*") for each in glob.iglob(path + end)), MAX_LINKS_FOLLOWED)
    linked = [target for each in covered if (target := real_path(each)) != plain_path(each)]
    # This spelling also covers what has been deleted behind a link.
    return list(dict.fromkeys([pattern, *({plain_path(os.path.realpath(path))} - {path}), *linked]))


def _remotes_named(session: Session) -> set[str]:
    """Most agents log no origin, but git prints it. A command that opens with git has not left the folder."""
    printed = (_REMOTE_LINE.search(call.output) for call in session.calls if _WITH_ORIGIN.match(call.subject))
    return {plain_origin(found[1]) for found in printed if found} - {""}


def _files_touched(session: Session) -> set[str]:
    """Those in sub-folders only: every project has a README."""
    inside = f"{plain_path(session.folder)}/"
    paths = {plain_path(path) for call in session.calls for path in call.paths}
    relative = (path[len(inside) :] for path in paths if path.startswith(inside))
    return {path for path in relative if "/" in path}
