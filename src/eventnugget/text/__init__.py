"""Text as a model reads it: the cleaned view, sentences and words, language and dates."""
