//! Jitdump records, quirks and damage, on dumps built in memory.

use jitscope_dump::jitdump::{Damage, DamageKind, Encoder, Event, Function, HeaderError, Move, Record};
use jitscope_dump::{Code, JitDump, SourceLine, Unwind, WriteError};

const ADDRESS: u64 = 0x7f00_0000_1000;
const PUSH_RBX: &[u8] = &[0x41, 0x0e, 0x10, 0x83, 0x02];

/// A dump with every kind of record.
pub fn sample() -> Vec<u8> {
    let lines = [SourceLine { offset: 0, file: "a.py", line: 3 }, SourceLine { offset: 5, file: "b.py", line: 9 }];
    let mut encoder = Encoder::new(7);
    let first = Code::new("first", ADDRESS, &[0x90; 12]).with_lines(&lines).with_unwind(Unwind::FramePointer);
    encoder.load(100, &first).unwrap();
    encoder.load(200, &Code::new("zweite größe", ADDRESS + 16, &[0xc3; 3]).with_unwind(Unwind::Cfi(PUSH_RBX))).unwrap();
    encoder.moved(&Move { timestamp: 300, old_address: ADDRESS, new_address: 0x5000, size: 12, index: 0 });
    encoder.load(400, &Code::new("empty", ADDRESS + 256, &[])).unwrap();
    encoder.close(500);
    encoder.bytes().to_vec()
}

fn functions(dump: &[u8]) -> Vec<Function<'_>> {
    JitDump::parse(dump).unwrap().events().functions().collect()
}

fn lines<'a>(function: &Function<'a>) -> Vec<(u32, u32, &'a [u8])> {
    function.lines().map(|line| (line.offset, line.line, line.file)).collect()
}

fn damage(dump: &[u8]) -> Vec<Damage> {
    JitDump::parse(dump).unwrap().events().filter_map(Result::err).collect()
}

/// A dump of one 0x100-byte function with a line table as a foreign writer might give it.
fn with_raw_lines(entries: &[(i64, &[u8])]) -> Vec<u8> {
    let mut table = [ADDRESS.to_le_bytes(), (entries.len() as u64).to_le_bytes()].concat();
    for (line, (offset, file)) in (1u64..).zip(entries) {
        table.extend([ADDRESS.wrapping_add_signed(*offset).to_le_bytes(), line.to_le_bytes()].concat());
        table.extend(*file);
        table.push(0);
    }
    let mut encoder = Encoder::new(1);
    encoder.load(1, &Code::new("f", ADDRESS, &[0x90; 0x100])).unwrap();
    let (header, load) = encoder.bytes().split_at(40);
    [header, &2u32.to_le_bytes(), &(16 + table.len() as u32).to_le_bytes(), &[0; 8], &table, load].concat()
}

#[test]
fn what_is_written_is_read() {
    let dump = sample();
    let header = JitDump::parse(&dump).unwrap().header;
    assert_eq!((header.pid, header.machine, header.uses_tsc), (7, Some(62), false));
    let [first, second, empty] = functions(&dump)[..] else { panic!("three loads") };
    assert_eq!((first.load.name, first.load.address, first.load.timestamp), (&b"first"[..], ADDRESS, 100));
    assert_eq!(lines(&first), [(0, 3, &b"a.py"[..]), (5, 9, b"b.py")]);
    assert_eq!((second.load.name, second.load.code), ("zweite größe".as_bytes(), &[0xc3; 3][..]));
    assert_eq!([first.load.index, second.load.index, empty.load.index], [0, 1, 2]);
    assert!(lines(&second).is_empty() && empty.unwinding.is_none() && empty.load.code.is_empty());
    let third = JitDump::parse(&dump).unwrap().events().nth(2).unwrap().unwrap();
    assert!(matches!(third, Event::Move(Move { old_address: ADDRESS, new_address: 0x5000, size: 12, .. })));
    assert_eq!(damage(&dump), []);
}

#[test]
fn another_reader_agrees() {
    use linux_perf_data::jitdump::{JitDumpReader, JitDumpRecord};
    let dump = sample();
    let mut reader = JitDumpReader::new(&dump[..]).unwrap();
    let (mut loads, mut line_addresses) = (Vec::new(), Vec::new());
    while let Some(record) = reader.next_record().unwrap() {
        match record.parse().unwrap() {
            JitDumpRecord::CodeLoad(load) => loads.push((load.code_addr, load.code_bytes.as_slice().to_vec())),
            JitDumpRecord::CodeDebugInfo(table) => line_addresses.extend(table.entries.iter().map(|e| e.code_addr)),
            JitDumpRecord::CodeMove(moved) => assert_eq!(moved.new_code_addr, 0x5000),
            _ => {}
        }
    }
    assert_eq!(loads, functions(&dump).iter().map(|f| (f.load.address, f.load.code.to_vec())).collect::<Vec<_>>());
    assert_eq!(line_addresses, [ADDRESS, ADDRESS + 5, ADDRESS + 12], "a closing entry ends the table");
}

#[test]
fn unwind_tables_point_at_their_code() {
    use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, UnwindContext, UnwindSection};
    let dump = sample();
    let [framed, described, _] = functions(&dump)[..] else { panic!("three loads") };
    let header_only = framed.unwinding.unwrap();
    assert_eq!((header_only.eh_frame.len(), header_only.eh_frame_hdr.len(), header_only.mapped_size), (0, 20, 0));

    let (tables, code) = (described.unwinding.unwrap(), described.load.address);
    assert_eq!(8 + tables.mapped_size as usize, Unwind::Cfi(PUSH_RBX).footprint(3));
    let bases =
        BaseAddresses::default().set_eh_frame(code + 8).set_eh_frame_hdr(code + 8 + tables.eh_frame.len() as u64);
    let (frame, mut context) = (EhFrame::new(tables.eh_frame, LittleEndian), UnwindContext::new());
    let header = EhFrameHdr::new(tables.eh_frame_hdr, LittleEndian).parse(&bases, 8).unwrap();
    for (address, depth) in [(code, 8), (code + 2, 16)] {
        let table = header.table().unwrap();
        let row = table.unwind_info_for_address(&frame, &bases, &mut context, address, EhFrame::cie_from_offset);
        assert_eq!(*row.unwrap().cfa(), CfaRule::RegisterAndOffset { register: gimli::X86_64::RSP, offset: depth });
    }
}

#[test]
fn crowded_unwind_tables_are_flagged_in_either_order() {
    let overlaps = |unwind: Unwind, offsets: [u64; 2]| {
        let mut encoder = Encoder::new(1);
        for offset in offsets {
            encoder.load(1, &Code::new("f", ADDRESS + offset, &[0x90; 16]).with_unwind(unwind)).unwrap();
        }
        JitDump::parse(encoder.bytes()).unwrap().unwind_overlaps().len()
    };
    let cfi = Unwind::Cfi(PUSH_RBX);
    let room = cfi.footprint(16) as u64;
    assert_eq!([[0, room - 1], [room - 1, 0], [0, room], [0, 0]].map(|at| overlaps(cfi, at)), [1, 1, 0, 0]);
    assert_eq!(overlaps(Unwind::FramePointer, [0, 16]), 0);
}

#[test]
fn a_cut_at_any_byte_keeps_the_records_before_it() {
    let dump = sample();
    let mut records = JitDump::parse(&dump).unwrap().records();
    let mut starts = vec![records.offset()];
    while records.next().is_some() {
        starts.push(records.offset());
    }
    for cut in 0..dump.len() {
        let Some(whole) = starts.iter().rposition(|&start| start <= cut) else {
            assert_eq!(JitDump::parse(&dump[..cut]).unwrap_err(), HeaderError::Truncated { length: cut });
            continue;
        };
        assert_eq!(JitDump::parse(&dump[..cut]).unwrap().records().flatten().count(), whole);
        let expected = (starts[whole] < cut).then_some(Damage { offset: starts[whole], kind: DamageKind::Truncated });
        assert_eq!(damage(&dump[..cut]), Vec::from_iter(expected));
    }
}

#[test]
fn a_record_with_impossible_contents_is_skipped() {
    let mut encoder = Encoder::new(1);
    encoder.load(1, &Code::new("bad", ADDRESS, &[1])).unwrap();
    encoder.load(2, &Code::new("good", ADDRESS, &[1])).unwrap();
    let mut dump = encoder.bytes().to_vec();
    dump[80..88].copy_from_slice(&1000u64.to_le_bytes());
    assert_eq!(damage(&dump), [Damage { offset: 40, kind: DamageKind::Contents }]);
    assert_eq!(functions(&dump)[0].load.name, b"good");
}

#[test]
fn stray_bytes_at_the_end_lose_nothing() {
    let dump = [sample(), vec![0; 64]].concat();
    assert_eq!(functions(&dump).len(), 3);
    assert_eq!(damage(&dump), [Damage { offset: sample().len(), kind: DamageKind::Size(0) }]);
}

#[test]
fn a_second_engine_may_follow_the_first() {
    let dump = sample().repeat(2);
    assert_eq!((functions(&dump).len(), damage(&dump)), (6, vec![]));
}

#[test]
fn unknown_records_are_passed_and_unknown_versions_refused() {
    let mut dump = sample();
    let close = dump.len() - 16;
    dump[close] = 77;
    assert!(matches!(JitDump::parse(&dump).unwrap().records().last(), Some(Ok(Record::Unknown { id: 77 }))));
    dump[4] = 3;
    assert_eq!(JitDump::parse(&dump).unwrap_err(), HeaderError::Version(3));
    assert_eq!(JitDump::parse(b"PERFILE2").unwrap_err(), HeaderError::NotJitDump);
}

#[test]
fn big_endian_dumps_are_read() {
    let words = |values: &[u32]| values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<u8>>();
    let header = words(&[0x4A69_5444, 1, 40, 22, 0, 9, 0, 0, 0, 1]);
    let dump = [header, words(&[0, 60, 0, 5, 9, 9, 0, 0, 0, 0x2000, 0, 2, 0, 0]), b"f\0\x07\xfe".to_vec()].concat();
    assert!(JitDump::parse(&dump).unwrap().header.uses_tsc);
    let load = functions(&dump)[0].load;
    assert_eq!((load.timestamp, load.address, load.code), (5, 0x2000, &[7, 0xfe][..]));
}

#[test]
fn line_quirks_are_undone() {
    let check = |entries: &[(i64, &[u8])], expected: &[(u32, u32, &[u8])]| {
        assert_eq!(lines(&functions(&with_raw_lines(entries))[0]), expected);
    };
    // The bias of V8 and LLVM, known by an overrun or by the first entry; and a late first entry, which is no bias.
    check(&[(0x48, b"a"), (0x130, b"a")], &[(8, 1, b"a"), (0xf0, 2, b"a")]);
    check(&[(0x40, b"a"), (0x50, b"a")], &[(0, 1, b"a"), (0x10, 2, b"a")]);
    check(&[(0x48, b"a")], &[(0x48, 1, b"a")]);
    // Erlang's early entry, and the shorthand for the same file.
    check(&[(-8, b"a"), (0x50, b"\xff")], &[(0, 1, b"a"), (0x50, 2, b"a")]);
    // V8's garbage names.
    check(&[(0, b"x\0\0y"), (4, b"b"), (8, b"z\0w")], &[(0, 1, b""), (4, 2, b"b"), (8, 3, b"")]);
}

#[test]
fn bad_lines_are_refused_and_nuls_cannot_shift_a_record() {
    let mut encoder = Encoder::new(1);
    for offsets in [[2, 1], [0, 5]] {
        let lines = offsets.map(|offset| SourceLine { offset, file: "a", line: 1 });
        let refused = encoder.load(1, &Code::new("f", ADDRESS, &[0; 4]).with_lines(&lines));
        assert!(matches!(refused, Err(WriteError::Lines { .. })));
    }
    encoder.load(1, &Code::new("a\0b", ADDRESS, &[0; 4])).unwrap();
    let [only] = functions(encoder.bytes())[..] else { panic!("one load") };
    assert_eq!((only.load.name, only.load.has_code_bytes()), (&b"a b"[..], false));
}
