"""What any long job needs: atomic outputs, a folder for unfinished work, and progress."""
