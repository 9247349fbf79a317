"""Questions that recur: a gap to write up, or a pointer to the note that has the answer."""

from vaultlearn.mining.miner import Miner
from vaultlearn.mining.questions.asking import Question, notice
from vaultlearn.mining.questions.findings import conclude

MINER = Miner(name="question", version=1, order=70, signal_type=Question, notice=notice, conclude=conclude)
