"""What each command does: files in, files out."""
