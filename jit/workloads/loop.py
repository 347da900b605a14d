"""A tight emulator: a register machine that sieves primes and hashes them. `loop.py [FRAMES]`.

All of its hot code fits in any instruction cache, so layout should matter little.
"""

from __future__ import annotations

import sys

FRAMES = 100
SIEVE_SIZE = 4096

SET, ADD, ADD_CONSTANT, MULTIPLY, XOR, MASK, LOAD, STORE, JUMP_IF_LESS, JUMP_IF_SET, HALT = range(11)

# Registers: 0 is zero, 1 is one, 2 the size, 3 a candidate, 4 its multiple, 5 scratch, 6 the hash, 7 its factor.
PROGRAM = [
    (SET, 1, 1, 0),
    (SET, 2, SIEVE_SIZE, 0),
    (SET, 7, 31, 0),
    (SET, 3, 0, 0),
    (STORE, 0, 3, 0),  # 4: clear the sieve
    (ADD_CONSTANT, 3, 3, 1),
    (JUMP_IF_LESS, 3, 2, 4),
    (SET, 3, 2, 0),
    (LOAD, 5, 3, 0),  # 8: try a candidate
    (JUMP_IF_SET, 5, 0, 17),
    (MULTIPLY, 6, 6, 7),
    (XOR, 6, 6, 3),
    (MASK, 6, 6, 0xFFFFFF),
    (ADD, 4, 3, 0),
    (STORE, 1, 4, 0),  # 14: strike out its multiples
    (ADD, 4, 4, 3),
    (JUMP_IF_LESS, 4, 2, 14),
    (ADD_CONSTANT, 3, 3, 1),  # 17
    (JUMP_IF_LESS, 3, 2, 8),
    (HALT, 0, 0, 0),
]


class Bus:
    def __init__(self, size: int) -> None:
        self.cells = [0] * size
        self.size = size

    def read(self, address: int) -> int:
        if address >= self.size:
            raise IndexError("read from unmapped address %d" % address)
        return self.cells[address]

    def write(self, address: int, value: int) -> None:
        if address >= self.size:
            raise IndexError("write to unmapped address %d" % address)
        self.cells[address] = value & 0xFF


class Machine:
    def __init__(self, program: list[tuple[int, int, int, int]], bus: Bus) -> None:
        self.program = program
        self.bus = bus
        self.registers = [0] * 8
        self.counter = 0
        self.cycles = 0

    def step(self) -> bool:
        """Runs one instruction, and says whether there is another."""
        opcode, a, b, c = self.program[self.counter]
        registers = self.registers
        self.counter += 1
        self.cycles += 1
        if opcode == JUMP_IF_LESS:
            if registers[a] < registers[b]:
                self.counter = c
                self.cycles += 1
        elif opcode == STORE:
            self.bus.write(registers[b], registers[a])
        elif opcode == ADD:
            registers[a] = registers[b] + registers[c]
        elif opcode == ADD_CONSTANT:
            registers[a] = registers[b] + c
        elif opcode == LOAD:
            registers[a] = self.bus.read(registers[b])
        elif opcode == JUMP_IF_SET:
            if registers[a]:
                self.counter = c
                self.cycles += 1
        elif opcode == MULTIPLY:
            registers[a] = registers[b] * registers[c]
            self.cycles += 3
        elif opcode == XOR:
            registers[a] = registers[b] ^ registers[c]
        elif opcode == MASK:
            registers[a] = registers[b] & c
        elif opcode == SET:
            registers[a] = b
        elif opcode == HALT:
            return False
        else:
            raise ValueError("illegal opcode %d at %d" % (opcode, self.counter - 1))
        return True

    def run_frame(self) -> None:
        self.counter = 0
        while self.step():
            pass


def main() -> None:
    machine = Machine(PROGRAM, Bus(SIEVE_SIZE))
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else FRAMES):
        machine.run_frame()
    print("loop:", machine.cycles, "cycles, checksum", machine.registers[6])


main()
