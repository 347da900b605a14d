"""Prints what a pyperformance benchmark computes, which it would otherwise throw away: `results.py NAME`.

The benchmark's folder must be on PYTHONPATH. The output is the same on every correct Python 3.13 or later.
"""

from __future__ import annotations

import sys

import run_benchmark as bm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def digest(numbers: Iterable[int]) -> int:
    total = 0
    for number in numbers:
        total = (total * 31 + number) % 1000000007
    return total


def richards() -> None:
    print(bm.Richards().run(2), bm.taskWorkArea.holdCount, bm.taskWorkArea.qpktCount)


def deltablue() -> None:
    for _ in range(5):
        bm.delta_blue(100)  # It prints any wrong value itself.
    print(bm.planner.current_mark)


def nbody() -> None:
    bm.bench_nbody(1, bm.DEFAULT_REFERENCE, 5000)
    print(bm.report_energy(), bm.SYSTEM)


def spectral_norm() -> None:
    vector = [1] * bm.DEFAULT_N
    for _ in range(6):
        vector = bm.eval_AtA_times_u(vector)
    print(vector)


def fannkuch() -> None:
    print([bm.fannkuch(size) for size in range(2, 9)])


def nqueens() -> None:
    print(list(bm.n_queens(7)))


def float_points() -> None:
    print(bm.benchmark(30000))


def raytrace() -> None:
    bm.Canvas.write_ppm = lambda canvas, filename: print(digest(canvas.bytes))
    bm.bench_raytrace(1, 50, 50, "unused")


def barnes_hut() -> None:
    particles = bm.create_deterministic_galaxy(100, 500.0, 400.0)
    for _ in range(10):
        bm.advance_system(particles, bm.DEFAULT_THETA, bm.TIME_STEP, 1000, 800)
    print(bm.calculate_system_energy(particles))


def chaos() -> None:
    bm.write_ppm = lambda image, filename: print(digest([digest(column) for column in image]))
    runner = bm.pyperf.Runner()
    options = runner.parse_args()
    options.thickness, options.width, options.height = bm.DEFAULT_THICKNESS, bm.DEFAULT_WIDTH, bm.DEFAULT_HEIGHT
    options.iterations, options.rng_seed, options.filename = bm.DEFAULT_ITERATIONS, bm.DEFAULT_RNG_SEED, "unused"
    bm.main(runner, options)


def go() -> None:
    print(bm.versus_cpu(), bm.MOVES, bm.TIMESTAMP, bm.random.random())


def hexiom() -> None:
    for level in [2, 10, 20, 25]:
        solution = bm.io.StringIO()
        bm.solve_file(bm.LEVELS[level][0].strip(), bm.Done.FIRST_STRATEGY, bm.DESCENDING, solution)
        print(solution.getvalue())


def scimark() -> None:
    grid = bm.Random(3).RandomMatrix(bm.Array2D(30, 30))
    bm.SOR_execute(1.25, grid, 10, bm.Array2D)
    print(sum(grid.data), bm.MonteCarlo(20000))

    signal = bm.Random(7).RandomVector(2048)
    bm.FFT_transform(2048, signal)
    print(signal[1], signal[2047], sum(signal))

    matrix = bm.Random(7).RandomMatrix(bm.ArrayList(40, 40))
    factors, pivots = bm.ArrayList(40, 40), bm.array("i", [0]) * 40
    bm.LU(factors, matrix, pivots)
    print(list(pivots), sum(factors[39]))

    product, values = [0.0] * 100, bm.Random(5).RandomVector(1000)
    rows, columns = list(range(0, 1001, 10)), [index * 7 % 1000 for index in range(1000)]
    bm.SparseCompRow_matmult(100, product, values, rows, columns, values, 20)
    print(sum(product))


def meteor_contest() -> None:
    bm.main()  # It raises unless it finds these.
    print(bm.SOLUTIONS[0], len(bm.SOLUTIONS))


def pidigits() -> None:
    print(bm.calc_ndigits(600))


def crypto_pyaes() -> None:
    bm.bench_pyaes(1)
    print(digest(bm.pyaes.AESModeOfOperationCTR(bm.KEY).encrypt(bm.CLEARTEXT[:4000])))


def generators() -> None:
    print(digest(bm.tree(range(20000))))


CHECKS = {
    "richards": richards,
    "richards_super": richards,
    "deltablue": deltablue,
    "nbody": nbody,
    "spectral_norm": spectral_norm,
    "fannkuch": fannkuch,
    "nqueens": nqueens,
    "float": float_points,
    "raytrace": raytrace,
    "barnes_hut": barnes_hut,
    "chaos": chaos,
    "go": go,
    "hexiom": hexiom,
    "scimark": scimark,
    "meteor_contest": meteor_contest,
    "pidigits": pidigits,
    "crypto_pyaes": crypto_pyaes,
    "generators": generators,
}

# The stand-in for pyperf reads a loop count from the same place.
CHECKS[sys.argv.pop()]()
