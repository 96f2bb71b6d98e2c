# A simulated cohort in the shape of the talk's AML set. Its FCS files take 1 GB.
cohort:
  subjects_per_job: 20
  simulated: {healthy: 316, affected: 43, cells: 100000, markers: 7, blast_share: 0.2}
  checks: null
