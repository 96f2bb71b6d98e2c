"""What draws a result. The package sets it as it loads, so that `results` need not import `report`."""

from types import ModuleType

#: A module with `write_report`, `inline_report`, `caveats`, `shifts`, `plot` and `figures`.
backend: ModuleType
