"""Dates: an article's own, and those that its time phrases stand for. Nothing here looks at today's date."""
