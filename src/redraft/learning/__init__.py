"""What runs can teach: a better task file, and training data."""
