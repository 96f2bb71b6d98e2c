"""Cytometry: simulated and real cohorts as in Cheng's talk, and users' own sheets, through the same rules."""

from wherediff.jobs.outputs import COHORT_FILES
from wherediff.readers.formats import split_source
from wherediff.readers.sheet import holds_cells, read_sheet

COHORT = config["cohort"]
# A file that declares studies gets only the examples that it names, as it gets only the parts that it names.
if "studies" in (asked := workflow.config_settings.overwrite_config.get("cohort", {})):
    COHORT.update({example: None for example in ("simulated", "aml", "checks") if example not in asked})

# Each cohort's options, as the command takes them; its section of the page; and its sheet and subjects' files.
COHORTS, COHORT_TEXTS, COHORT_SOURCES = {}, {}, {}
if COHORT.get("simulated"):
    folder, recipe = "results/cohort/simulated/files", COHORT["simulated"]
    COHORTS["simulated"] = {"sheet": f"{folder}/sheet.csv", "group": "group", "levels": ["healthy", "affected"]}
    COHORT_SOURCES["simulated"] = [folder] * (1 + recipe["healthy"] + recipe["affected"])
    COHORT_TEXTS["simulated"] = (
        "Flow cytometry, simulated (after Cheng 2019)",
        "Simulated FCS files: {healthy} healthy subjects and {affected} with planted blasts. The talk gives no "
        "settings, so these are our own.".format_map(recipe),
    )
if COHORT.get("aml"):
    sheet = "resources/aml_cytodx/fcs_info.csv"
    COHORTS["aml"] = {"sheet": sheet, "group": "Label", "levels": ["normal", "aml"]}
    COHORT_SOURCES["aml"] = [sheet] + sorted({f"resources/aml_cytodx/{file}" for file in COHORT["aml"]["sha256"]} - {sheet})
    COHORT_TEXTS["aml"] = (
        "Flow cytometry of acute myeloid leukaemia (after Cheng 2019)",
        "Real subjects of the FlowCAP AML set (Aghaeepour et al. 2013; FlowRepository FR-FCM-ZZYA), as the CytoDx "
        "package ships them (GPL-2).",
    )
# A study of one table or AnnData is read whole, and so is one job.
COHORT_TABLES = {}
for study, given in COHORT["studies"].items():
    name = f"studies/{study}"
    layout = {key: given[key] for key in ("group", "file", "pair", "strata", "levels", "encoding") if key in given}
    try:
        if holds_cells(given["sheet"], **given):
            COHORT_TABLES[name] = given
            continue
        files = read_sheet(given["sheet"], **layout).files
    except ValueError as error:
        raise WorkflowError(f"Error in the cohort {study!r}: {error}") from None
    COHORTS[name], COHORT_TEXTS[name] = given, (f"Cohort: {study}", given["sheet"])
    COHORT_SOURCES[name] = [str(split_source(source)[0]) for source in (given["sheet"], *files)]

COHORT_BATCH = COHORT["subjects_per_job"]
COHORT_CHAIN = COHORT["chain"] or {}
# One simulated cohort stands in for the checks' many only where those are off, as for cohorts too large to repeat.
COHORTS_WITH_CLAIMS = ["aml"] if COHORT.get("checks") else ["aml", "simulated"]

for name, (title, about) in COHORT_TEXTS.items():
    figures = {
        f"results/cohort/{name}/kernels.png": "For each kernel, the subjects embedded by their distances without the "
        "labels, and the witness on pairs of markers, as a share of its largest size."
    }
    if COHORT_CHAIN:
        figures[f"results/cohort/{name}/chain/plots.png"] = (
            "The plots of Cazals and Lhéritier on an equal draw from each subject; x is the report's first group. "
            "They take no account of subjects, so they describe and do not test."
        )
    publish(
        title,
        about=about,
        claims=f"results/cohort/{name}/claims.csv" if name in COHORTS_WITH_CLAIMS else (),
        figures=figures,
        files={f"results/cohort/{name}/report.html": "The report", f"results/cohort/{name}/subjects.csv": "The subjects"},
    )

for name, given in COHORT_TABLES.items():
    publish(
        f"Cohort: {name.removeprefix('studies/')}",
        about=given["sheet"],
        files={f"results/cohort/{name}/report.html": "The report", f"results/cohort/{name}/subjects.csv": "The subjects"},
    )

if COHORT.get("checks"):
    publish(
        "Cohorts: false alarms and power",
        about="Many small simulated cohorts, each tested at 5% with the default settings.",
        claims=[f"results/cohort/checks/{check}.csv" for check, sizes in COHORT["checks"].items() if sizes],
    )


wildcard_constraints:
    cytometry="|".join(map(re.escape, COHORTS)) or "(?!)",
    cell_table="|".join(map(re.escape, COHORT_TABLES)) or "(?!)",


rule cohort_simulate:
    """Write the simulated subjects as FCS files, with their sheet."""
    output:
        directory("results/cohort/simulated/files"),
    log:
        "logs/cohort/simulated/simulate.log",
    params:
        recipe=COHORT.get("simulated"),
        seed=seed("cohort", "simulated"),
        code=code("cohort_simulate.py"),
    resources:
        mem_mb=growing(800),
        runtime=growing(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_simulate.py"


rule cohort_fetch:
    """Copy the AML subjects from WHEREDIFF_DATA, or download them."""
    output:
        COHORT_SOURCES.get("aml", []),
    log:
        "logs/cohort/aml/fetch.log",
    params:
        address=lambda wildcards: COHORT["aml"]["address"],
        sha256=lambda wildcards: COHORT["aml"]["sha256"],
    localrule: True  # compute nodes often have no network
    conda:
        ENVIRONMENT
    script:
        "../scripts/fetch_files.py"


rule cohort_plan:
    """Check the sheet, and learn the scale and the kernel from an equal draw of every subject."""
    input:
        lambda wildcards: watched(sorted(set(COHORT_SOURCES[wildcards.cytometry]))),
    output:
        "results/cohort/{cytometry}/stages/plan.h5",
    log:
        "logs/cohort/{cytometry}/plan.log",
    params:
        options=lambda wildcards: {
            key: value
            for key, value in ({"seed": config["seed"]} | COHORT["compare"] | COHORTS[wildcards.cytometry]).items()
            if key != "export_cells"
        },
        inputs=lambda wildcards: stamps(COHORT_SOURCES[wildcards.cytometry]),
        code=code("cohort_plan.py"),
    threads: 4
    resources:
        mem_mb=growing(2500),
        runtime=growing(15, per_input_mb=0.01),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_plan.py"


rule cohort_summarise:
    """Reduce each subject of a batch to its summary."""
    input:
        plan="results/cohort/{cytometry}/stages/plan.h5",
        files=lambda wildcards: watched(
            COHORT_SOURCES[wildcards.cytometry][int(wildcards.first) : int(wildcards.last) + 1]
        ),
    output:
        "results/cohort/{cytometry}/stages/subjects-{first,[0-9]+}-{last,[0-9]+}.h5",
    log:
        "logs/cohort/{cytometry}/subjects-{first}-{last}.log",
    params:
        code=code("cohort_summarise.py"),
    resources:
        mem_mb=growing(1500),
        runtime=growing(10, per_input_mb=0.05),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_summarise.py"


rule cohort_conclude:
    """Test the groups, find the regions, count each subject in them, and write what the command writes."""
    input:
        plan="results/cohort/{cytometry}/stages/plan.h5",
        files=lambda wildcards: watched(sorted(set(COHORT_SOURCES[wildcards.cytometry][1:]))),
        summaries=lambda wildcards: [
            f"results/cohort/{wildcards.cytometry}/stages/subjects-{first}-{min(first + COHORT_BATCH - 1, count)}.h5"
            for count in [len(COHORT_SOURCES[wildcards.cytometry]) - 1]
            for first in range(1, count + 1, COHORT_BATCH)
        ],
    output:
        # Without `update`, Snakemake would delete a good result before a rerun that fails.
        [update(f"results/cohort/{{cytometry}}/{file}") for file in COHORT_FILES if file != "report.html"],
    log:
        "logs/cohort/{cytometry}/conclude.log",
    params:
        export_cells=lambda wildcards: COHORTS[wildcards.cytometry].get("export_cells", False),
        code=code("cohort_conclude.py"),
    threads: 4
    resources:
        mem_mb=growing(3000),
        runtime=growing(30, per_input_mb=0.02),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_conclude.py"


rule cohort_table:
    """Compare the subjects of one table or AnnData, and write what the command writes."""
    input:
        lambda wildcards: watched([str(split_source(COHORT_TABLES[wildcards.cell_table]["sheet"])[0])]),
    output:
        [update(f"results/cohort/{{cell_table}}/{file}") for file in COHORT_FILES if file != "report.html"],
    log:
        "logs/cohort/{cell_table}/compare.log",
    params:
        options=lambda wildcards: {"seed": config["seed"]} | COHORT["compare"] | COHORT_TABLES[wildcards.cell_table],
        inputs=lambda wildcards: stamps([str(split_source(COHORT_TABLES[wildcards.cell_table]["sheet"])[0])]),
        code=code("cohort_table.py"),
    threads: 4
    resources:
        mem_mb=growing(3000, per_input_mb=4),
        runtime=growing(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_table.py"


rule cohort_figure:
    """Draw the embedding and the sliced witness for both kernels."""
    input:
        "results/cohort/{cytometry}/result.h5",
    output:
        figure("results/cohort/{cytometry}/kernels.png"),
    log:
        "logs/cohort/{cytometry}/figure.log",
    params:
        code=code("cohort_figure.py"),
    resources:
        mem_mb=growing(800, per_input_mb=4),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_figure.py"


rule cohort_claims:
    """Check the tests, and the regions and clusters against any planted blasts."""
    input:
        result="results/cohort/{cytometry}/result.h5",
        chain=branch(
            lambda wildcards: wildcards.cytometry == "simulated" and bool(COHORT_CHAIN),
            multiext("results/cohort/simulated/chain/", "data.h5", "landscape.h5"),
        ),
    output:
        "results/cohort/{cytometry}/claims.csv",
    log:
        "logs/cohort/{cytometry}/claims.log",
    params:
        recipe=lambda wildcards: COHORT["simulated"] if wildcards.cytometry == "simulated" else None,
        seed=seed("cohort", "simulated"),
        delta_max=COHORT_CHAIN.get("delta_max"),
        rho=COHORT_CHAIN.get("rho"),
        code=code("cohort_claims.py"),
    resources:
        mem_mb=growing(1000, per_input_mb=4),
        runtime=growing(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_claims.py"


rule cohort_check:
    """Measure false alarms or power on many simulated cohorts."""
    output:
        "results/cohort/checks/{check}.csv",
    log:
        "logs/cohort/checks/{check}.log",
    params:
        sizes=lambda wildcards: COHORT["checks"][wildcards.check],
        seed=lambda wildcards: seed("cohort", wildcards.check),
        code=code("cohort_check.py", "wherediff.twosample.gaussian"),
    resources:
        mem_mb=growing(1200),
        runtime=growing(20),
    conda:
        ENVIRONMENT
    script:
        "../scripts/cohort_check.py"


include: "cohort/chain.smk"
