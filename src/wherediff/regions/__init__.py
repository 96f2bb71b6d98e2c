"""Where the samples differ: seeds from the scan, outlines from the landscape, and rules that describe them."""
