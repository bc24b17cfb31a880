"""From the optimized program to the files of a build."""
