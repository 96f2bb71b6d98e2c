# make ARGS="--profile workflow/profiles/slurm". docs/slurm.md says what to add for your cluster.
executor: slurm
jobs: 100
local-cores: 2  # for the small steps that stay on the login node
retries: 2  # each doubles the job's memory and time
keep-going: true
rerun-incomplete: true
latency-wait: 60  # a shared file system may show a new file late
