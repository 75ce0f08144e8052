"""The analyser against measurements."""
