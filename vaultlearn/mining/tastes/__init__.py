"""The miner of preferences: tastes that show in which work a person keeps, refuses or has redone."""
