"""What the two published systems share: tags and parses, BIO tags, and linear classifiers."""
