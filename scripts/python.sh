#!/bin/sh
# Prints the name of a Python that is new enough, and can make a virtual environment.
# The system's own comes first, since it is the one that users will run.
for python in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
	if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
		echo "$python"
		exit 0
	fi
done
exit 1
