# Your own comparisons, by name. Copy this file, point it at your data, and run: make CONFIG=my-study.yaml
# Each key is an option of the command; docs/command.md lists them. Results go to results/comparisons/NAME/.
# The files under resources/example/ are simulated, and the workflow makes them.
seed: 0

comparisons:
  before_after:
    files: [resources/example/before.csv, resources/example/after.csv]

  high_dose:
    files: [resources/example/trial.csv]
    group: arm
    levels: [placebo, high dose]
    keep: ["CD19 > 2"]  # B cells only
    exclude: [CD45]
    strata: batch
    alpha: 0.01
