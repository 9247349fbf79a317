"""Procedures: the same steps, in the same order, in several sessions that ended well."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.procedures.findings import conclude_procedures
from vaultlearn.mining.procedures.runs import Run, notice_runs

MINER = Miner(
    name="procedure",
    version=1,
    order=30,
    signal_type=Run,
    notice=notice_runs,
    conclude=conclude_procedures,
    costly=True,
)
