from wherediff import Landscape
from wherediff.experiments.claims import write_claims
from wherediff.experiments.jobs import job, load
from wherediff.experiments.paper import model_claims

with job(snakemake):
    landscape: Landscape = load(snakemake.input.landscape)
    rho = snakemake.params.rho
    clusters = {level: landscape.clusters(delta_max=level, rho=rho) for level in snakemake.params.delta_max}
    samples, pvalue = load(snakemake.input.data), load(snakemake.input.mmd)["pvalue"]
    write_claims(snakemake.output[0], model_claims(snakemake.wildcards.model, samples, clusters, pvalue))
