"""The verdicts that a person gives, and the queue that asks for them."""
