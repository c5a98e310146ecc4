"""The TAC KBP metrics for nuggets and coreference, and one for arguments. Nothing here reads a file."""

from eventnugget.scoring.mentions import Mention, Side
from eventnugget.scoring.scores import PRF, Scores, score

__all__ = ["PRF", "Mention", "Scores", "Side", "score"]
