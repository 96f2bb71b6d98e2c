"""Parameter sweeps: `plan` turns a config into batches, `batch` runs one, and `table` joins their results."""
