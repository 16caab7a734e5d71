"""Two workers beside one process: on local cores, and on a Dask cluster on loopback.

Times are wall seconds, the best of a few runs, so the machine must have two idle cores. Starting the cluster is not
counted, and all three answers must agree.
"""

import random
import time

import exactcomp as ec
from benchmarks.dense_networks import random_network

RUNS = 2
WIDTHS = [6, 32, 32, 1]


def verdicts(**where):
    return [(r.id, r.verdict, r.instances, r.witness) for r in ec.check("spoon.*", **where)]


def gram_work():
    supports = [[random.sample(range(1, 201), 24) for _ in range(6)] for _ in range(200)]
    elements = [ec.spoon.element(200, layers) for layers in supports]
    return lambda **where: ec.gram(elements, (0, 1), **where)


def lipschitz_work():
    network = ec.network(random_network(WIDTHS, seed=1))
    return lambda **where: ec.lipschitz(network, (-1, 1), **where).value


def timed(work, **where):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        answer = work(**where)
        times.append(time.perf_counter() - start)
    return min(times), answer


def compare(name, work, executor):
    (alone, expected), *others = timed(work), timed(work, jobs=2), timed(work, executor=executor)
    if any(answer != expected for _, answer in others):
        raise AssertionError(f"{name}: the answers differ")
    print(f"{name:44} {alone:8.2f}", *(f"{seconds:8.2f} {alone / seconds:5.2f}x" for seconds, _ in others), flush=True)


def main():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 40}
    print(f"{'':44} {'1 process':>8} {'jobs=2':>14} {'2 Dask workers':>15}")
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        compare("the claims of the SPOON paper", verdicts, executor)
        compare("Gram matrix of 200 elements of depth 6", gram_work(), executor)
        compare(f"Lipschitz constant, network {WIDTHS}", lipschitz_work(), executor)


if __name__ == "__main__":
    main()
