# The default scheduler starts an integer programme solver whenever a job ends, which short jobs feel.
scheduler: greedy
