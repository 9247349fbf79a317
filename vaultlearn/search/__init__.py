"""The embedding model and the vector index."""
