"""The installed program, the Debian package and the wheel."""
