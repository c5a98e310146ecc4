"""New event types from a few examples or a name, with no training: the encoder stays as it is.

`clues.py` turns what the user gives into vectors, with each name read in the sentences of `names.py`. Then `teacher.py`
fits the parts that `taught.py` runs: a `gate` for words that may be near a clue, a `scorer` that compares them with the
clues and looks for their `topics`, `corrections` where the scores contradict a clue, and the `boundaries` of triggers
that have several words.
"""
