"""When a candidate is ready, and which model groups rewordings."""

from vaultlearn.config.table import Count, Share, Table

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Thresholds(Table, frozen=True):
    """Sessions needed for each kind, unless the name says otherwise."""

    days: Count = 2
    correction: Count = 2
    preference: Count = 3
    preference_instances: Count = 5
    preference_consistency: Share = 0.8
    routine: Count = 2
    fact: Count = 2
    procedure: Count = 3
    recovery: Count = 2
    question: Count = 3
    discovery_references: Count = 2


class EmbeddingSettings(Table, frozen=True):
    model: str = DEFAULT_MODEL  # a Hugging Face name, a folder with tokenizer.json and model.onnx, or "lexical"
