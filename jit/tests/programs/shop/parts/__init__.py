"""The parts of the shop."""
