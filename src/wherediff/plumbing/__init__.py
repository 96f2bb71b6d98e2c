"""What every step needs and none is about: checks of arguments, threads, compilation, vector loops and files."""
