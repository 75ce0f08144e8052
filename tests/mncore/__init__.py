"""The MN-Core 2 back end and emulator."""
