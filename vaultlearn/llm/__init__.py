"""The opt-in judge: back ends, prompts and the reply cache."""
