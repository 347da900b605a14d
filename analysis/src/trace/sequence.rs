//! Ids in order, kept compressed: programs repeat themselves, so this takes a fraction of a byte for each.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::BlockId;
use crate::recording::Id;

/// A compressed list of blocks, or of paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence<I = BlockId> {
    len: u32,
    /// Little-endian 32-bit ids in one zstd frame.
    #[serde(with = "serde_bytes")]
    compressed: Vec<u8>,
    #[serde(skip)]
    id: PhantomData<I>,
}

impl<I: Id> Sequence<I> {
    /// The most ids that a sequence may hold.
    pub const MAX_LEN: usize = 1 << 26;

    /// Compresses `ids`, of which there are at most [`Self::MAX_LEN`].
    pub fn encode(ids: &[I]) -> Self {
        assert!(ids.len() <= Self::MAX_LEN, "the burst is too long to store");
        let bytes: Vec<[u8; 4]> = ids.iter().map(|id| (id.index() as u32).to_le_bytes()).collect();
        let compressed = zstd::bulk::compress(bytes.as_flattened(), 1).expect("compressing in memory cannot fail");
        Self { len: ids.len() as u32, compressed: compressed.as_slice().to_vec(), id: PhantomData }
    }

    /// The ids. Decoding takes a nanosecond or two for each.
    pub fn decode(&self) -> Vec<I> {
        self.try_decode().expect("sequences are validated when a recording is loaded")
    }

    pub(super) fn try_decode(&self) -> Option<Vec<I>> {
        let size = (self.len() <= Self::MAX_LEN).then(|| self.len() * 4)?;
        let bytes = zstd::bulk::decompress(&self.compressed, size).ok().filter(|bytes| bytes.len() == size)?;
        Some(bytes.as_chunks().0.iter().map(|&id| I::new(u32::from_le_bytes(id) as usize)).collect())
    }

    /// How many ids there are.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}
