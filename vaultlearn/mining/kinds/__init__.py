"""One module per miner, each exporting `MINER`."""
