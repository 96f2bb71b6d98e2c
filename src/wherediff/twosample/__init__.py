"""The two-sample tests. Each method is a function from a shuffled pool to a result."""
