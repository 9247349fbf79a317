"""The miner of questions: what a person keeps asking."""
