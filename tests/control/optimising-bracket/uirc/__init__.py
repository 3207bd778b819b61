"""An optimising compiler for the bracket dialect of .uir, weeks 1-6.

Front end:   syntax -> elaborate (ops, intervals, sugar, gradient) -> ordering, schedule
Graph level: rewrite (algebra, views, linear, ranges) -> plan
Loop level:  lower -> forward, dse, nests, promote, reductions, unroll (loops, depend) -> emit
"""
