//! One machine's share of a job that several do.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_SHARDS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    /// Counted from 1.
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Whether the item at this position of a list that every shard has is this one's.
    pub fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }

    /// The same for an item that not every shard may see. The hash is FNV-1a, which is the same everywhere.
    pub fn owns(self, key: &str) -> bool {
        let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        self.takes((key.bytes().fold(0x811c_9dc5, step) >> 8) as usize)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(|it| (1..=it.count).contains(&it.index) && it.count <= MAX_SHARDS).ok_or_else(|| {
            format!("`{text}` is not a shard. Write it like 2/4: from 1 up to the count, which is at most {MAX_SHARDS}")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn exactly_one_shard_owns_anything(key in ".*", count in 1_usize..20) {
            prop_assert_eq!((1..=count).filter(|index| Shard { index: *index, count }.owns(&key)).count(), 1);
        }
    }

    #[test]
    fn only_a_part_of_a_whole_is_a_shard() {
        assert_eq!("2/4".parse(), Ok(Shard { index: 2, count: 4 }));
        assert!(
            ["0/4", "5/4", "1/0", "2", "a/b", "1/9999"].iter().all(|text| text.parse::<Shard>().is_err())
        );
    }
}
