"""Compiles and runs a WebAssembly sieve. Some runs reach past its memory, which wasmtime catches as a fault."""

import wasmtime

TEXT = """
(module
  (memory 64)
  (func (export "primes") (param $limit i32) (result i32) (local $n i32) (local $multiple i32) (local $count i32)
    (memory.fill (i32.const 0) (i32.const 0) (i32.const 4194304))
    (local.set $n (i32.const 2))
    (loop $numbers
      (if (i32.eqz (i32.load8_u (local.get $n)))
        (then
          (local.set $count (i32.add (local.get $count) (i32.const 1)))
          (local.set $multiple (local.get $n))
          (loop $multiples
            (i32.store8 (local.get $multiple) (i32.const 1))
            (local.set $multiple (i32.add (local.get $multiple) (local.get $n)))
            (br_if $multiples (i32.lt_u (local.get $multiple) (local.get $limit))))))
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br_if $numbers (i32.lt_u (local.get $n) (local.get $limit))))
    (local.get $count)))
"""

for limit in range(100_000, 6_000_000, 100_000):
    store = wasmtime.Store()
    primes = wasmtime.Instance(store, wasmtime.Module(store.engine, TEXT), []).exports(store)["primes"]
    try:
        print(limit, primes(store, limit))
    except wasmtime.Trap as trap:
        print(limit, trap.trap_code)
