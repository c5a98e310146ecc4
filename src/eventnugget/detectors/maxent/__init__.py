"""Wei, Korostil and Hachey (2015): maximum-entropy classifiers over lexical and syntactic features."""
