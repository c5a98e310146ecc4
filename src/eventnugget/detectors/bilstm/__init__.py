"""Mihaylov and Frank (2016): a BiLSTM finds triggers, and logistic regression gives type and realis."""
