"""`make bench`: what a packet costs, and what compiling and applying take."""
