"""Detection over many documents."""
