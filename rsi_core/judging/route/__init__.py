"""The files through which a check's command runs, followed through shell scripts, make and package scripts.

A check also runs the program under test and the scripts that build it, which the agent may change. So whether a
script judges the work is decided by its name, by what it runs, and by whether its output or its status is used.
Each function that follows something adds to the route, and returns whether that thing judges the work.
"""
