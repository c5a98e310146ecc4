"""The one way from documents to results, which the command line, Python, the service and spaCy all run.

Start at `run.py`, which holds the steps in order. `detector.py` is the public face of it.
"""
