# The talk's simulations with the run counts that its authors used, and more null runs and cohorts.
parts: [talk, cohort]

talk:
  # The authors' 40 permutations give a test of level 6%; 99 give exactly 5%.
  power: {runs: 1000, n_resamples: 99}
  witness: {runs: 200}
  geometry: {runs: 40}
  moments: {runs: 10000}
  regimes: {runs: 10000}
  classifier: {replicas: 20, runs: 400, n_resamples: 400}
  level: {runs: 2000, n_resamples: 999}

cohort:
  checks:
    alike: {runs: 1000}
    rare_population: {runs: 20}
