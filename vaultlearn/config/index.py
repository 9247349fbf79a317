"""Where the vector index lives."""

from urllib.parse import urlsplit

from vaultlearn.config.table import Table


class IndexSettings(Table, frozen=True):
    server: str = ""  # a Chroma server's address; without one, the index is embedded in the cache folder

    def __post_init__(self) -> None:
        if self.server:
            address = urlsplit(self.server)
            if address.scheme not in ("http", "https") or not address.hostname or address.username or address.port == 0:
                raise ValueError("`server` must be an address like http://localhost:8000")
