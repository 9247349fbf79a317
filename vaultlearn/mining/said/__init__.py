"""The miner of what a person says: corrections, routines and facts."""
