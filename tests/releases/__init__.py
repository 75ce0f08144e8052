"""What each release promised: its interface keeps working, and the files that it wrote still open."""
