# Flow cytometry. The talk gives no settings, so these are ours; docs/cohorts.md explains them.
cohort:
  subjects_per_job: 10
  simulated: {healthy: 10, affected: 10, cells: 10000, markers: 7, blast_share: 0.2}
  checks:
    alike: {runs: 200, subjects: 6, cells: 200, variation: 2}
    odd_subject: {runs: 40, subjects: 8, cells: 300}
    pairs: {runs: 5, subjects: 8, cells: 1000, blast_share: 0.3}
    rare_population: {runs: 10, subjects: 10, cells: 10000, blast_share: 0.005}
