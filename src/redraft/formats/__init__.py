"""Plain text: counting, sentences, spans, diffs, numbers, and the cleaning of replies."""
