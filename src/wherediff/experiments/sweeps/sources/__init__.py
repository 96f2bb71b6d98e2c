"""Where samples come from. Each module has `parameters`, `modules`, `paths` and `draw`, and is loaded by name."""
