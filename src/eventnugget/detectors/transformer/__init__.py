"""A fine-tuned encoder that labels every word in one pass. Inference needs no PyTorch."""
