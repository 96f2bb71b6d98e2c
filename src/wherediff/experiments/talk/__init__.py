"""The simulations in Cheng's talk. Each experiment has `run`, which returns plain data, and `claims` about it."""
