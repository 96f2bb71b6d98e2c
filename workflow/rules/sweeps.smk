"""Parameter sweeps, declared by name. docs/sweeps.md describes them."""

from functools import partial

from wherediff.plumbing.checks import InputError
from wherediff.experiments.sweeps.plan import plan

SWEEPS = {}
for name, section in config["sweeps"].items():
    try:
        SWEEPS[name] = plan(section, partial(code, "sweeps_batch.py"))
    except InputError as error:
        raise WorkflowError(f"Error in the sweep {name!r}: {error}") from None
    require(f"the sweep {name!r}", [path for batch in SWEEPS[name].batches for path in SWEEPS[name].files(batch)])
    publish(
        f"Sweep: {name}",
        about=section.get("about", ""),
        figures={
            f"results/sweeps/{name}/plot.png": f"Means over the replicates ({section['replicates']} a scenario), "
            "with 95% confidence intervals."
        },
        files={
            f"results/sweeps/{name}/results.csv": "Every replicate, as CSV",
            f"results/sweeps/{name}/summary.csv": "The means and their intervals, as CSV",
        },
    )


rule sweeps_batch:
    """Compute the scenarios of some draws, but for those that an earlier run has kept."""
    input:
        lambda wildcards: watched(SWEEPS[wildcards.sweep].files(wildcards.batch)),
    output:
        "results/sweeps/{sweep}/batches/{batch}.h5",
    log:
        "logs/sweeps/{sweep}/{batch}.log",
    params:
        draws=lambda wildcards: SWEEPS[wildcards.sweep].batches[wildcards.batch],  # with each scenario's code hash
        inputs=lambda wildcards: stamps(SWEEPS[wildcards.sweep].files(wildcards.batch)),
        seed=seed("sweeps"),
    threads: lambda wildcards: 8 if len(SWEEPS[wildcards.sweep].batches) == 1 else 1
    resources:
        mem_mb=growing(lambda wildcards: 1500 + SWEEPS[wildcards.sweep].megabytes(wildcards.batch), per_input_mb=60),
        runtime=growing(lambda wildcards: 10 + SWEEPS[wildcards.sweep].minutes(wildcards.batch), per_input_mb=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/sweeps_batch.py"


rule sweeps_table:
    """Join a sweep's batches."""
    input:
        lambda wildcards: [f"results/sweeps/{wildcards.sweep}/batches/{b}.h5" for b in SWEEPS[wildcards.sweep].batches],
    output:
        # Without `update`, Snakemake would delete a good table before a rerun that fails.
        results=update("results/sweeps/{sweep}/results.csv"),
        summary=update("results/sweeps/{sweep}/summary.csv"),
    log:
        "logs/sweeps/{sweep}/table.log",
    params:
        grid=lambda wildcards: SWEEPS[wildcards.sweep].grid,
        scenarios=lambda wildcards: SWEEPS[wildcards.sweep].scenarios,
        code=code("sweeps_table.py"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/sweeps_table.py"


rule sweeps_figure:
    """Draw a sweep's means and intervals."""
    input:
        "results/sweeps/{sweep}/summary.csv",
    output:
        figure("results/sweeps/{sweep}/plot.png"),
    log:
        "logs/sweeps/{sweep}/figure.log",
    params:
        grid=lambda wildcards: SWEEPS[wildcards.sweep].grid,
        measures=lambda wildcards: SWEEPS[wildcards.sweep].plot,
        code=code("sweeps_figure.py"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/sweeps_figure.py"
