"""What a sweep runs. Each module has `MEASURES`, `parameters`, `modules` and `measure`, and is loaded by name.

`measure(name, draw, cells, seed)` yields each cell's index and measures. It sees all the cells of one draw at once,
so that they can share work.
"""
