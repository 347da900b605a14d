"""Replays ARM instructions on armulator and prints a checksum: `arm_replay.py PASSES INSTRUCTIONS.json`.

The file lists `[instruction word, length in bits, CPSR]`. A pass runs over a thousand of armulator's functions.
"""

from __future__ import annotations

import json
import sys

from armulator.armv6.arm_v6 import ArmV6


class Replayer(ArmV6):  # type: ignore[misc]
    opcode: int

    def fetch_instruction(self) -> int:
        return self.opcode


def replay(processor: Replayer, instructions: list[list[int]], checksum: int) -> tuple[int, int]:
    """One pass. Gives the new checksum, and how many instructions armulator refused."""
    registers = processor.registers
    refused = 0
    for word, length, status in instructions:
        processor.opcode = word
        processor.opcode_len = length
        registers.cpsr.value = status
        registers.sctlr.m = 0
        for number in range(4):
            registers.set(number, 16 + 8 * number)
        try:
            processor.emulate_cycle()
        except (NotImplementedError, AssertionError):
            refused += 1
        for number in range(4):
            checksum = (checksum * 31 + registers.get(number)) & 0xFFFFFFFF
    return checksum, refused


def main() -> None:
    with open(sys.argv[2]) as file:
        instructions = json.load(file)
    processor = Replayer()
    processor.take_reset()
    checksum = refused = 0
    for _ in range(int(sys.argv[1])):
        checksum, refused = replay(processor, instructions, checksum)
    print(len(instructions), refused, checksum)


main()
