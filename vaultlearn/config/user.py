"""The user's own settings: whatever names a log source, an endpoint, a key or a program, or turns a guard on."""

from vaultlearn.config.delivery import DeliverySettings
from vaultlearn.config.export import ExportSettings
from vaultlearn.config.folders import user_config_path
from vaultlearn.config.index import IndexSettings
from vaultlearn.config.llm import LlmSettings
from vaultlearn.config.mining import EmbeddingSettings
from vaultlearn.config.sources import ProjectSettings, SourceSettings
from vaultlearn.config.table import FORMAT, Count, Table, load_table
from vaultlearn.config.upkeep import UpkeepSettings


class UserConfig(Table, frozen=True):
    format: Count = FORMAT
    default_vault: str = ""
    sources: SourceSettings = SourceSettings()
    projects: ProjectSettings = ProjectSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    index: IndexSettings = IndexSettings()
    llm: LlmSettings = LlmSettings()
    delivery: DeliverySettings = DeliverySettings()
    export: ExportSettings = ExportSettings()
    upkeep: UpkeepSettings = UpkeepSettings()


def load_user_config() -> UserConfig:
    return load_table(user_config_path(), UserConfig)
