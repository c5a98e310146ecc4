"""The TAC KBP event nugget metric."""

from eventnugget.scoring.mentions import Mention, Side
from eventnugget.scoring.scores import PRF, Scores, score

__all__ = ["PRF", "Mention", "Scores", "Side", "score"]
