"""Failures, signals and hostile input leave the user's files and system as they were."""
