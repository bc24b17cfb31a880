"""The ANTLR4 grammar of the policy language, and the parser generated from it."""
