"""Runs a 6502 program on py65 and prints a checksum: `py65_sort.py PASSES`.

A pass fills a page from a shift register, sorts it by insertion and sums it: about 130,000 instructions.
"""

from __future__ import annotations

import sys

from py65.devices.mpu6502 import MPU

START, DONE = 0x0200, 0x023F

# fmt: off
PROGRAM = [
    0xA2, 0x00,        # 0200        LDX #0
    0x20, 0x40, 0x02,  # 0202 fill:  JSR random
    0x9D, 0x00, 0x10,  # 0205        STA $1000,X
    0xE8,              # 0208        INX
    0xD0, 0xF7,        # 0209        BNE fill
    0xE8,              # 020B        INX
    0xBD, 0x00, 0x10,  # 020C next:  LDA $1000,X
    0x85, 0x01,        # 020F        STA key
    0x8A,              # 0211        TXA
    0xA8,              # 0212        TAY
    0xB9, 0xFF, 0x0F,  # 0213 shift: LDA $0FFF,Y
    0xC5, 0x01,        # 0216        CMP key
    0x90, 0x06,        # 0218        BCC place
    0x99, 0x00, 0x10,  # 021A        STA $1000,Y
    0x88,              # 021D        DEY
    0xD0, 0xF3,        # 021E        BNE shift
    0xA5, 0x01,        # 0220 place: LDA key
    0x99, 0x00, 0x10,  # 0222        STA $1000,Y
    0xE8,              # 0225        INX
    0xD0, 0xE4,        # 0226        BNE next
    0x26, 0x02,        # 0228 sum:   ROL total
    0xA5, 0x02,        # 022A        LDA total
    0x7D, 0x00, 0x10,  # 022C        ADC $1000,X
    0x85, 0x02,        # 022F        STA total
    0xE8,              # 0231        INX
    0xD0, 0xF4,        # 0232        BNE sum
    0x4C, 0x3F, 0x02,  # 0234        JMP done
] + [0xEA] * 9 + [
    0xA5, 0x00,        # 0240 random: LDA seed
    0x0A,              # 0242        ASL A
    0x90, 0x02,        # 0243        BCC keep
    0x49, 0x1D,        # 0245        EOR #$1D
    0x85, 0x00,        # 0247 keep:  STA seed
    0x60,              # 0249        RTS
]
# fmt: on


def main() -> None:
    processor = MPU()
    processor.memory[START : START + len(PROGRAM)] = PROGRAM
    processor.memory[0] = 1
    checksum = 0
    for _ in range(int(sys.argv[1])):
        processor.pc = START
        while processor.pc != DONE:
            processor.step()
        checksum = (checksum * 31 + processor.memory[2]) % 1000000007
    page = processor.memory[0x1000:0x1100]
    print(page == sorted(page), processor.processorCycles, checksum)


main()
