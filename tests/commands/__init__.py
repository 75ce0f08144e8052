"""The command line, probing and the window."""
