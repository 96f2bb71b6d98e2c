# A simulated cohort in the shape of the talk's MDS set.
cohort:
  subjects_per_job: 20
  simulated: {healthy: 87, affected: 72, cells: 25000, markers: 8, blast_share: 0.05}
  checks: null
