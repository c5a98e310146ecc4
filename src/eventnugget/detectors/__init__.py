"""Models: what an architecture must do, the model folder, and one package for each architecture."""
