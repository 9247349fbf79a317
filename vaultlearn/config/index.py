"""Where the vector index lives."""

from vaultlearn.config.table import Table, require_address


class IndexSettings(Table, frozen=True):
    server: str = ""  # a Chroma server's address; without one, the index is embedded in the cache folder

    def __post_init__(self) -> None:
        require_address("server", self.server, "http://localhost:8000")
