"""Numbers, boxes, formulas, factors, `Composition` and its lowering to primitives."""
