"""Which places are one project, and the short name that each project goes by."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from msgspec import Struct

from vaultlearn.text.projects import MIN_FILES_SHARED_BY_CLONES, Place, is_home, parents, path_key


class Site(Struct, frozen=True):
    """A place, with what its sessions showed about it."""

    place: Place
    in_git: bool = False
    files: frozenset[int] = frozenset()  # checksums of the relative paths of some that were read or edited
    checkouts: frozenset[str] = frozenset()  # the ids of those that were seen here
    remotes: frozenset[str] = frozenset()  # the origins that git named when it fetched or pushed here

    def joined(self, other: "Site") -> "Site":
        files, checkouts = self.files | other.files, self.checkouts | other.checkouts
        return Site(self.place, self.in_git or other.in_git, files, checkouts, self.remotes | other.remotes)


@lru_cache(maxsize=3)  # several steps of a sync ask
def name_places(sites: tuple[Site, ...]) -> dict[Place, str]:
    """Sites come in the order in which they were first seen, so a newcomer never takes a name that is in use."""
    groups = {site.place: [site.place] for site in sites}
    for one, other in _links(sites):  # by hand, since importing networkx would slow every command
        if groups[one] is not groups[other]:
            groups[one] += groups[other]
            groups.update(dict.fromkeys(groups[other], groups[one]))
    order = {place: rank for rank, place in enumerate(groups)}
    names: dict[Place, str] = {}
    taken: set[str] = set()
    for place, group in groups.items():
        if place not in names:
            located = [each for each in sorted(group, key=order.__getitem__) if not is_inside_any(each, group)]
            name = next(name for name in located[0].names() if name.casefold() not in taken)
            taken.add(name.casefold())
            names.update(dict.fromkeys(group, name))
    return names


def _links(sites: Sequence[Site]) -> Iterator[tuple[Place, Place]]:
    """Pairs of places that are the same project."""
    first_with: dict[tuple[str, ...], Place] = {}
    namesakes: dict[str, list[Site]] = defaultdict(list)
    by_remote: dict[str, list[Site]] = defaultdict(list)
    repositories = {path_key(site.place.root): site.place for site in sites if site.in_git}
    for site in sites:
        place, root = site.place, path_key(site.place.root)
        yield from ((first_with.setdefault(("checkout", each), place), place) for each in site.checkouts)
        namesakes[place.short_name.casefold()].append(site)
        for remote in site.remotes:
            by_remote[remote].append(site)
        if place.origin:
            yield first_with.setdefault((place.origin,), place), place
        if "/" in root:
            # With the name, since a folder may hold first one repository and later another.
            yield first_with.setdefault((root, place.short_name.casefold()), place), place
        if place.origin and root:
            first_with.setdefault(("folder", root), place)
    for place in (site.place for site in sites if not site.place.origin):
        yield first_with.get(("folder", path_key(place.root)), place), place
        if not place.is_checkout:
            around = (up for up in parents(path_key(place.root)) if up in repositories and not is_home(up))
            yield next((repositories[up] for up in around), place), place
    for alike in namesakes.values():
        yield from _links_by_name(alike)
    for alike in by_remote.values():
        yield from _clones_among(alike)


def _links_by_name(alike: Sequence[Site]) -> Iterator[tuple[Place, Place]]:
    """A worktree known by name alone, and a clone that is gone, are matched with their namesakes."""
    located = [site for site in alike if "/" in site.place.root or site.place.origin]
    for site in alike:
        if "/" not in site.place.root and not site.place.origin:
            yield max(located or alike, key=lambda other: len(other.files & site.files)).place, site.place
    yield from _clones_among(located)


def _clones_among(alike: Sequence[Site]) -> Iterator[tuple[Place, Place]]:
    for one, other in combinations(alike, 2):
        is_unsure = any(not (place.origin or place.is_checkout) for place in (one.place, other.place))
        if is_unsure and len(one.files & other.files) >= MIN_FILES_SHARED_BY_CLONES:
            yield one.place, other.place


def is_inside_any(place: Place, group: Sequence[Place]) -> bool:
    around = set(parents(path_key(place.root)))
    return not place.origin and any("/" in other.root and path_key(other.root) in around for other in group)
