"""The library modules that are written in Python. Each is embedded in the binary under its own name."""
