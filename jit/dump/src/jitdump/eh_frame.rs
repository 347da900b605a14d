//! Builds the x86-64 `.eh_frame` and `.eh_frame_hdr` of one function.
//!
//! Offsets are computed for the place where `perf inject` puts the sections (`tools/perf/util/genelf.c`): `.eh_frame`
//! after the code rounded up to 8 bytes, and the header straight after that.

pub(super) const HEADER_SIZE: usize = 20;

/// Version 1; then the encodings of the frame pointer (pcrel sdata4), the count (udata4) and the table (datarel sdata4).
const HEADER_START: [u8; 4] = [0x01, 0x1b, 0x03, 0x3b];

#[rustfmt::skip]
const CIE: [u8; 24] = [
    20, 0, 0, 0,       // length
    0, 0, 0, 0,        // this is a CIE
    1, b'z', b'R', 0,  // version and augmentation
    1, 0x78, 16,       // code alignment 1, data alignment -8, the return address is register 16
    1, 0x1b,           // addresses are pcrel sdata4
    0x0c, 7, 8,        // DW_CFA_def_cfa rsp + 8
    0x90, 1,           // DW_CFA_offset: the return address is at CFA - 8
    0, 0,              // padding
];

/// A header with no entries. perf's unwinder then falls back on rbp, and nothing needs to be mapped.
pub(super) fn empty_header() -> Vec<u8> {
    let mut header = HEADER_START.to_vec();
    header.resize(HEADER_SIZE, 0);
    header
}

/// `.eh_frame` with one FDE holding `instructions`, followed by its header.
pub(crate) fn tables(code_size: usize, instructions: &[u8]) -> Vec<u8> {
    let push = |tables: &mut Vec<u8>, words: &[i64]| {
        tables.extend(words.iter().flat_map(|&word| (word as i32).to_le_bytes()));
    };
    let code = code_size.next_multiple_of(8) as i64;
    let fde = CIE.len() as i64;
    // The length, the CIE pointer, the start, the size and an empty augmentation come before the instructions.
    let fde_size = (17 + instructions.len()).next_multiple_of(4);

    let mut tables = CIE.to_vec();
    push(&mut tables, &[fde_size as i64 - 4, fde + 4, -(code + fde + 8), code_size as i64]);
    tables.push(0);
    tables.extend(instructions);
    // Zeros serve both as DW_CFA_nop and as the section's four-byte terminator.
    tables.resize(CIE.len() + fde_size + 4, 0);

    let frame = tables.len() as i64;
    tables.extend(HEADER_START);
    push(&mut tables, &[-(frame + 4), 1, -(code + frame), -(frame - fde)]);
    tables
}
