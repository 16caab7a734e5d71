"""Branch and bound in floats with rigorous error bounds, compiled by Numba, for large continuous circuits.

A *kernel* is a compiled function that Python calls. A node is pruned if its bound is at most `best`, the best value so
far or a threshold to beat. A *tie* is a bound too close to that for floats to compare, and a *plateau* is a region on
which the maximum is attained throughout, so that all its nodes tie. `arrays` defines the terms for the data.

Methods
-------

Every node is bounded by `crown`, which writes each argument as an affine form in the inputs and the unstable units, and
back-substitutes linear relaxations (Zhang et al., 2018). `driver` runs the kernels, and keeps what they write to their
`logs` as the record from which a certificate is made. The nodes have two shapes.

*Polytopes* (`traversal`) serve every goal. A depth-first search splits along the breakpoints of units whose arguments
are affine, so each leaf is an activation pattern, and cells can be counted. At a node, `forward` finds the stable units
by linear programs on the cuts. These are many and small, so the primal `simplex` method starts each where the last
ended. For a Lipschitz constant, `backward` encloses the Jacobian by the chain rule in interval arithmetic, as Fast-Lip
(Weng et al., 2018) and LipBaB (Bhowmick et al., 2021) do, and sharpens that with bounds on directional derivatives.

*Boxes* (`maximizer`, `bisection`) are quicker for maxima and decisions, since a value's bound gets tighter as a box
shrinks, and a slope's only as units become stable. A box is clipped to where the linear bounds can still beat the best
value. While many units are unstable and few inputs matter, an input is halved; after that, any unit may be split. Once
few enough are unstable, the bound is that of the triangle relaxation (Ehlers, 2017), in `relaxation`. It has a variable
for each of them and changes from node to node, so `dual_simplex` solves it afresh. Plateaus are left to polytopes.

*Linear regions* (`merging`, `patterns`). The cells are enumerated, and hashing finds the neighbours with equal maps.

`local_search` supplies first lower bounds, `arrays` lays out the data, and `tuning` has the constants. Only those last
two can be imported without loading Numba.

Why the answers are exact
-------------------------

Floats only prune nodes, find units stable, and prove polytopes empty or not. Each of these rests on a bound:

1. A sum of n products, in any order and fused or not, is off by at most about n·2⁻⁵³ times the sum of the absolute
   values of its terms, which the code calls its *magnitude* (Higham, Accuracy and Stability of Numerical Algorithms,
   chapter 3). Each sum is charged `eps` × magnitude, with `eps` = 8·2⁻⁵³ × the most terms in any sum. The factor 8
   covers the rounding of the circuit's own numbers and of the error bound itself. `TINY` is added for underflow, and
   a quantity beyond `LARGEST` gets an infinite error.
2. The box is mapped onto the cube [−1, 1]ᵈ. An affine form carries a bound on its distance from the true function.
3. The simplex methods are not trusted. They suggest multipliers, and weak duality gives a valid bound for any
   multipliers, which is evaluated with its rounding error (Neumaier and Shcherbina, 2004).
4. A polytope counts as full-dimensional only when a small cube is proved to lie inside it.

Whatever these leave open, such as a sliver or a bound that ties with the best value, is decided in rationals. So is
every value that is reported.
"""
