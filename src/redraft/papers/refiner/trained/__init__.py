"""`trained:DIR`: a generator or a critic that `redraft train` made."""
