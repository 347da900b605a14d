//! Block ids in order, kept compressed: programs repeat themselves, so this takes a fraction of a byte per block.

use serde::{Deserialize, Serialize};

use super::BlockId;

/// A compressed list of blocks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence {
    len: u32,
    /// Little-endian 32-bit ids in one zstd frame.
    compressed: Vec<u8>,
}

impl Sequence {
    /// The most blocks that a sequence may hold.
    pub const MAX_LEN: usize = 1 << 26;

    /// Compresses `blocks`, of which there are at most [`Self::MAX_LEN`].
    pub fn encode(blocks: &[BlockId]) -> Self {
        assert!(blocks.len() <= Self::MAX_LEN, "the burst is too long to store");
        let bytes: Vec<[u8; 4]> = blocks.iter().map(|block| block.0.to_le_bytes()).collect();
        let compressed = zstd::bulk::compress(bytes.as_flattened(), 1).expect("compressing in memory cannot fail");
        Self { len: blocks.len() as u32, compressed: compressed.as_slice().to_vec() }
    }

    /// The blocks. Decoding takes a nanosecond or two for each.
    pub fn decode(&self) -> Vec<BlockId> {
        self.try_decode().expect("sequences are validated when a recording is loaded")
    }

    pub(super) fn try_decode(&self) -> Option<Vec<BlockId>> {
        let size = (self.len() <= Self::MAX_LEN).then(|| self.len() * 4)?;
        let bytes = zstd::bulk::decompress(&self.compressed, size).ok().filter(|bytes| bytes.len() == size)?;
        Some(bytes.as_chunks().0.iter().map(|&id| BlockId(u32::from_le_bytes(id))).collect())
    }

    /// How many blocks there are.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are no blocks.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
