"""Parsers of text and Markdown: counts, sentences, spans, diffs, numbers, JSON and code."""
