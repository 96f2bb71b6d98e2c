"""Cazals and Lhéritier, "Beyond two-sample-tests" (2015): the models of section 6 and the images of section 5."""

PAPER_MODELS = config["paper"]["models"]
PAPER_SCENES = config["paper"]["scenes"]

PAPER_TEXTS = {
    "crenels": (
        "Crenels (Cazals and Lhéritier, section 6.1)",
        "Simulated: rotations of one 11 by 11 image, with more of y's angles in two narrow ranges.",
    ),
    "mixtures": (
        "Gaussian mixtures (Cazals and Lhéritier, section 6.2)",
        "Simulated from the two mixtures of four Gaussians that the paper prints.",
    ),
    "mixsim": (
        "New Gaussian mixtures (after Cazals and Lhéritier, section 6.2)",
        "Simulated from two mixtures drawn afresh by the MixSim method, spherical for x and not for y.",
    ),
    "digits": (
        "Handwritten digits (Cazals and Lhéritier, section 6.3)",
        "Real MNIST images (LeCun and Cortes, CC BY-SA 3.0), drawn in different proportions for x and y.",
    ),
    "simulated": (
        "Simulated satellite scene (Cazals and Lhéritier, section 5)",
        "Simulated farmland on two dates, with a new oval and a new rectangular field.",
    ),
    "taizhou": (
        "Taizhou in 2000 and 2003 (after Cazals and Lhéritier, section 5)",
        "Real Landsat 7 images in six bands, courtesy of the U.S. Geological Survey, with change labelled by Wu, Du "
        "and Zhang (2014). The paper's map finds new kinds of block and needs no registration. The changed places "
        "of a registered pair such as this are found by the map of change, which is ours.",
    ),
}

for name in filter(PAPER_MODELS.get, PAPER_TEXTS):
    publish(
        PAPER_TEXTS[name][0],
        about=PAPER_TEXTS[name][1],
        claims=[f"results/paper/{name}/claims.csv", f"results/paper/{name}/beside.csv"],
        figures={
            f"results/paper/{name}/plots.png": "Top: the two samples, the estimated discrepancy, and the witness of "
            "the MMD test. Below, a row for each threshold: the persistence diagram, cut by delta_max (dashed) and "
            "rho (dotted); the clusters; and each cluster's part of the Jensen-Shannon divergence, as its bar's area.",
            f"results/paper/{name}/beside.png": "The truth, the paper's procedure and our default compare, on the same "
            "draw. Top: each row's discrepancy. Below: the regions.",
        },
    )

for name in filter(PAPER_SCENES.get, PAPER_TEXTS):
    publish(
        PAPER_TEXTS[name][0],
        about=PAPER_TEXTS[name][1],
        claims=f"results/paper/scenes/{name}/claims.csv",
        figures={
            f"results/paper/scenes/{name}/overlays.png": "Left and middle: the two dates, and each in grey turning red "
            "with the discrepancy of its blocks (equation 14). A pixel counts as marked from 0.5 bits. Right: the "
            "changed areas, outlined where the map of change below reaches 0.5."
        },
    )


rule paper_data:
    """Draw a model's two samples."""
    output:
        "results/paper/{model}/data.h5",
    log:
        "logs/paper/{model}/data.log",
    wildcard_constraints:
        model="[a-z]+",
    params:
        data=lambda wildcards: PAPER_MODELS[wildcards.model]["data"],
        seed=lambda wildcards: seed("paper", wildcards.model, "data"),
        code=lambda wildcards: code("paper_data.py", f"wherediff.datasets.{wildcards.model}"),
    resources:
        mem_mb=growing(800),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_data.py"


rule paper_discrepancy:
    """Resample through the multiplexer, and take each point's median discrepancy."""
    input:
        data="results/paper/{model}/data.h5",
    output:
        "results/paper/{model}/discrepancy.h5",
    log:
        "logs/paper/{model}/discrepancy.log",
    params:
        estimator=config["paper"]["estimator"],
        seed=lambda wildcards: seed("paper", wildcards.model, "discrepancy"),
        code=code("paper_discrepancy.py"),
    threads: 2
    resources:
        mem_mb=growing(800, per_input_mb=30),
        runtime=growing(5, per_input_mb=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_discrepancy.py"


rule paper_landscape:
    """Build the complex that serves every threshold."""
    input:
        data="results/paper/{model}/data.h5",
        discrepancy="results/paper/{model}/discrepancy.h5",
    output:
        "results/paper/{model}/landscape.h5",
    log:
        "logs/paper/{model}/landscape.log",
    params:
        graph_k=lambda wildcards: PAPER_MODELS[wildcards.model]["graph_k"],
        code=code("paper_landscape.py"),
    resources:
        mem_mb=growing(800, per_input_mb=30),
        runtime=growing(5, per_input_mb=0.5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_landscape.py"


rule paper_mmd:
    """Run the Gaussian MMD permutation test."""
    input:
        data="results/paper/{model}/data.h5",
    output:
        "results/paper/{model}/mmd.h5",
    log:
        "logs/paper/{model}/mmd.log",
    params:
        mmd=config["paper"]["mmd"],
        seed=lambda wildcards: seed("paper", wildcards.model, "mmd"),
        code=code("paper_mmd.py", "wherediff.twosample.gaussian"),
    resources:
        mem_mb=growing(800, per_input_mb=30),
        runtime=growing(5, per_input_mb=1),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_mmd.py"


rule paper_claims:
    """Check the clusters and the test against the known truth, on several draws. The figure shows the first."""
    output:
        "results/paper/{model}/claims.csv",
    log:
        "logs/paper/{model}/claims.log",
    wildcard_constraints:
        model="[a-z]+",
    params:
        model=lambda wildcards: PAPER_MODELS[wildcards.model],
        estimator=config["paper"]["estimator"],
        mmd=config["paper"]["mmd"],
        seeds=seeds(),
        code=lambda wildcards: code(
            "paper_claims.py", f"wherediff.datasets.{wildcards.model}", "wherediff.twosample.gaussian"
        ),
    resources:
        mem_mb=growing(1500),
        runtime=growing(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_claims.py"


rule paper_beside:
    """Set the default `compare` beside the paper's procedure, on the first half of the seeds."""
    output:
        claims="results/paper/{model}/beside.csv",
        shown="results/paper/{model}/beside.h5",
    log:
        "logs/paper/{model}/beside.log",
    wildcard_constraints:
        model="[a-z]+",
    params:
        model=lambda wildcards: PAPER_MODELS[wildcards.model],
        estimator=config["paper"]["estimator"],
        seeds=seeds()[: (config["seeds"] + 1) // 2],
        code=lambda wildcards: code(
            "paper_beside.py", f"wherediff.datasets.{wildcards.model}", "wherediff.twosample.gaussian"
        ),
    resources:
        mem_mb=growing(2000),
        runtime=growing(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_beside.py"


rule paper_beside_figure:
    """Draw the first of those seeds."""
    input:
        "results/paper/{model}/beside.h5",
    output:
        figure("results/paper/{model}/beside.png"),
    log:
        "logs/paper/{model}/beside_figure.log",
    params:
        code=code("paper_beside_figure.py"),
    resources:
        mem_mb=growing(800, per_input_mb=30),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_beside_figure.py"


rule paper_figure:
    """Draw the plots of section 4.2."""
    input:
        data="results/paper/{model}/data.h5",
        landscape="results/paper/{model}/landscape.h5",
        mmd="results/paper/{model}/mmd.h5",
    output:
        figure("results/paper/{model}/plots.png"),
    log:
        "logs/paper/{model}/figure.log",
    params:
        delta_max=lambda wildcards: PAPER_MODELS[wildcards.model]["delta_max"],
        rho=lambda wildcards: PAPER_MODELS[wildcards.model]["rho"],
        code=code("paper_figure.py"),
    resources:
        mem_mb=growing(800, per_input_mb=30),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_figure.py"


rule paper_simulate_scenes:
    """Simulate a scene on two dates."""
    output:
        "results/paper/scenes/simulated/data.h5",
    log:
        "logs/paper/scenes/simulated/data.log",
    params:
        data=lambda wildcards: PAPER_SCENES["simulated"]["data"],
        seed=seed("paper", "simulated", "data"),
        code=code("paper_simulate_scenes.py"),
    resources:
        mem_mb=growing(800),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_simulate_scenes.py"


rule paper_fetch:
    """Copy a file of the Taizhou pair from WHEREDIFF_DATA, or download it."""
    output:
        "resources/landsat_taizhou/{file}",
    log:
        "logs/paper/scenes/taizhou/fetch/{file}.log",
    params:
        address=lambda wildcards: PAPER_SCENES["taizhou"]["address"],
        sha256=lambda wildcards: PAPER_SCENES["taizhou"]["sha256"],
    localrule: True  # compute nodes often have no network
    conda:
        ENVIRONMENT
    script:
        "../scripts/fetch_files.py"


rule paper_taizhou_scenes:
    """Read the Taizhou pair and its labels."""
    input:
        before="resources/landsat_taizhou/2000TM",
        after="resources/landsat_taizhou/2003TM",
        changed="resources/landsat_taizhou/change.bmp",
        unchanged="resources/landsat_taizhou/unchanged.bmp",
    output:
        "results/paper/scenes/taizhou/data.h5",
    log:
        "logs/paper/scenes/taizhou/data.log",
    params:
        code=code("paper_taizhou_scenes.py"),
    resources:
        mem_mb=growing(800),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_taizhou_scenes.py"


rule paper_compare_scenes:
    """Estimate the discrepancy of every block."""
    input:
        data="results/paper/scenes/{scene}/data.h5",
    output:
        "results/paper/scenes/{scene}/result.h5",
    log:
        "logs/paper/scenes/{scene}/compare.log",
    params:
        compare=lambda wildcards: PAPER_SCENES[wildcards.scene]["compare"],
        seed=lambda wildcards: seed("paper", wildcards.scene, "compare"),
        code=code("paper_compare_scenes.py"),
    threads: 8
    resources:
        mem_mb=growing(800, per_input_mb=300),
        runtime=growing(5, per_input_mb=10),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_compare_scenes.py"


rule paper_scene_claims:
    """Check the maps against the pixels known to have changed."""
    input:
        data="results/paper/scenes/{scene}/data.h5",
        result="results/paper/scenes/{scene}/result.h5",
    output:
        "results/paper/scenes/{scene}/claims.csv",
    log:
        "logs/paper/scenes/{scene}/claims.log",
    params:
        code=code("paper_scene_claims.py"),
    resources:
        mem_mb=growing(800, per_input_mb=20),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_scene_claims.py"


rule paper_scene_figure:
    """Draw the overlays of equation 14, and the changed areas."""
    input:
        data="results/paper/scenes/{scene}/data.h5",
        result="results/paper/scenes/{scene}/result.h5",
    output:
        figure("results/paper/scenes/{scene}/overlays.png"),
    log:
        "logs/paper/scenes/{scene}/figure.log",
    params:
        code=code("paper_scene_figure.py"),
    resources:
        mem_mb=growing(800, per_input_mb=20),
        runtime=growing(5),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_scene_figure.py"
