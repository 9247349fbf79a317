"""Corrections, routines and facts: what a person says that holds beyond the task at hand."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.said.findings import conclude
from vaultlearn.mining.said.remarks import Remark, notice

MINER = Miner(name="said", version=9, order=10, signal_type=Remark, notice=notice, conclude=conclude)
