"""Made from Xdpp.g4 by `make grammar`. Do not edit."""
