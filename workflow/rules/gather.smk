"""The reports, and one table and one page from all that the parts have published."""


rule gather_report:
    """Draw a report in a job of its own. Snakemake discards a failed job's files, which must not include the result."""
    input:
        "results/{folder}/result.h5",
    output:
        update("results/{folder}/report.html"),
    log:
        "logs/{folder}/report.log",
    params:
        code=lambda wildcards: code("gather_report.py"),  # late, since many runs draw no report
    resources:
        mem_mb=growing(1000, per_input_mb=10),
        runtime=growing(10),
    conda:
        ENVIRONMENT
    script:
        "../scripts/gather_report.py"


rule gather_claims:
    input:
        published("claims"),
    output:
        report("results/claims.csv", caption="../report/claims.rst", category="claims", labels={"table": "all claims"}),
    log:
        "logs/claims.log",
    params:
        code=code("gather_claims.py"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/gather_claims.py"


rule gather_index:
    input:
        published("claims", "figures", "files"),
    output:
        "results/index.html",
    log:
        "logs/index.log",
    params:
        sections=SECTIONS,
        code=code("gather_index.py"),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/gather_index.py"
