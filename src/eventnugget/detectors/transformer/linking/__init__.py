"""The step for a whole document: which mentions are one happening, and what each pronoun stands for."""
