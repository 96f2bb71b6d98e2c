"""One table and one page from all that the parts have published."""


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
